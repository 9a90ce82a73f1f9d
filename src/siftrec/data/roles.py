"""Find the role of each column of a log, by its name or else by its content."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from siftrec.common.errors import SiftrecError
from siftrec.data.event_types import is_known_type, split_name
from siftrec.data.tables.cells import MISSING, NUMBER
from siftrec.data.tables.columns import (
    Column,
    check_required,
    find_by_name,
    find_by_number,
    normalise,
)
from siftrec.data.tables.table import Row, Sheet
from siftrec.data.tables.times import COMPACT_DATE
from siftrec.data.wording import listed, quoted

MONTH_NAME = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = (
    r"\[?([a-z]{3,9},? )?("
    r"(19|20)\d\d([-/.])(0?[1-9]|1[0-2])\4[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\6(19|20)\d\d|"
    r"[0-3]?\d/[0-3]?\d/\d\d|[0-3]\d\.[01]\d\.\d\d|"
    rf"\d\d?[-/ ]?{MONTH_NAME}[-/, ]*\d\d(\d\d)?|{MONTH_NAME} \d\d?,? .*\d{{4}}"
    r")([T:, ]+\d\d?:\d\d.*)?"
)
# From 1995 to 2036, in seconds or in any finer unit.
EPOCH = rf"([89]\d{{8}}|1\d{{9}}|20\d{{8}})(\d{{3}}){{0,3}}(\.\d+)?|{COMPACT_DATE}(\d{{6}})?"
SCALE = r"-1|\d([.,][05]0*)?|10([.,]0+)?"
FLAG = r"-?[01](\.0)?|true|false|yes|no"
# For each kind of id, a pattern that proves it and one that only suggests it.
ITEM_IDS = r"(?-i:B0[0-9A-Z]{8})|97[89]\d{10}|\d{9}X|(item|product|sku|movie)[-_ ]?\d+", r"\d{10}"
USER_IDS = r"\S+@\S+\.\w+|(user|customer|visitor)[-_ ]?\d+", r"(?-i:A[0-9A-Z]{9,27})"
RATINGS = "rating ratings stars overall"
SCORES = "(review|user|customer|my)?(score|grade|rate|feedback)"
"""Such a column is a rating only if its values look like one."""
OPINIONS = "(is|has|was)?(liked?|recommend(ed)?|vote|votedup|thumbs?(up)?)"
OUTCOMES = (
    "(is|has|was)?(click|purchase|bought|buy|convert|conversion|watch|play|read|engage|interact|"
    f"relevant)(e?d)?|target|outcome|response|reward|feedback|interaction|y|{OPINIONS}"
)
EVENT_KINDS = (
    r"(^|type|kind|status|state|feedback|verb|event|action|vote|thumbs?|opinion|sentiment|"
    r"\bop|operation)$"
)
NOT_OF_EVENTS = r"birth|dob\b|sign ?up|regist|join(?!t)|since|release|publi(sh|cat)|launch|expir"


def mostly(pattern: str, cells: Row) -> bool:
    filled = [cell for cell in cells if not re.fullmatch(MISSING, cell, re.IGNORECASE)]
    return sum(bool(re.fullmatch(pattern, c, re.IGNORECASE)) for c in filled) > 0.9 * len(filled)


def is_rating_name(name: str) -> bool:
    """Whether a name is a user's rating, like `Book-Rating` and unlike `average_rating`."""
    is_summary = re.search(
        "av(era)?ge?|mean|num|count|total|imdb|pred|content|^age", normalise(name)
    )
    endings = "(?<!ope)ratings?(value|score)?$|stars?$|^(review)?overall$"
    return not is_summary and bool(re.search(endings, normalise(name)))


def _fits(names: str, values: str, name: str, cells: Row) -> bool:
    return bool(re.fullmatch(names, normalise(name))) and (not values or mostly(values, cells))


def _rank_as_rating(name: str, cells: Row) -> int:
    """Rank a column as a rating: one named so is best, then a score, then a vote with dislikes."""
    is_score = _fits(SCORES, r"-?(\d\d?|100)([.,][05]0*)?", name, cells)
    is_vote = _fits(OPINIONS, FLAG, name, cells) and "-1" in cells
    return 4 * (is_rating_name(name) and mostly(NUMBER, cells)) or 3 * is_score or 2 * is_vote


def _is_event(name: str, cells: Row) -> bool:
    """Whether a column holds event types. `name` is empty where there is no header."""
    is_named_so = re.search(EVENT_KINDS, split_name(name).strip())
    return bool(is_named_so) and 2 * sum(map(is_known_type, cells)) > len(cells)


def _is_time(name: str, cells: Row) -> bool:
    """Whether a column holds the events' times. Plain numbers do only under a fitting name."""
    words = split_name(name)
    is_named_so = re.search(r"time|stamp|date$|ed$|\b(date?|day|epoch|at|on|when|ts?|dt)\b", words)
    form = f"{DATE}|{EPOCH}" if is_named_so else DATE
    return not re.search(NOT_OF_EVENTS, words) and mostly(form, cells)


def _id_names(nouns: str) -> str:
    return " ".join(noun + end for noun in nouns.split() for end in ("", "id", "idx", "key", "no"))


USER = Column(
    "user",
    (
        _id_names("user customer visitor reviewer member client") + " uid",
        "username accountid profileid shopperid buyerid playerid",
        "personid",
    ),
    required=True,
    option="--user-col",
)
ITEM = Column(
    "item",
    (
        # Amazon 2023 has both this and `asin`, which tells apart the sizes and colours of an item.
        "parentasin",
        _id_names("item product movie business article book song track video news content game")
        + " iid asin sku isbn stockcode",
        "itemname productname " + _id_names("artist anime recipe venue poi"),
    ),
    required=True,
    option="--item-col",
)
SIGNAL = Column(
    "signal",
    (
        "signal",
        RATINGS,
        "dwell dwelltime dwellseconds dwellms watchtime",
        "score weight label count plays playcount",
        "event eventtype eventname action behavior behaviour",
    ),
    option="--signal-col",
    suits=lambda name, cells: _rank_as_rating(name, cells) or _fits(OUTCOMES, FLAG, name, cells),
)
TIME = Column(
    "time",
    (
        "timestamp timestampms unixreviewtime unixtime datetime ts eventtime eventtimestamp",
        "time date",
        "createdat created occurredat eventdate reviewtime reviewdate orderdate purchasedate "
        "invoicedate ratedat clickedat clicktime",
    ),
    option="--time-col",
    suits=_is_time,
)
EVENT = Column(
    "event",
    (
        "eventtype eventname actiontype behaviortype behaviourtype interactiontype",
        "event action behavior behaviour interaction activity reaction",
    ),
    option="--event-col",
    is_spare=True,
    suits=_is_event,
)
TEXT = Column(
    "text",
    # One name to a group, so that the order of a table's columns never decides between two.
    (
        *("reviewtext", "reviewbody", "reviewcontent", "reviewcomment", "text", "review"),
        *("reviews", "commenttext", "comment", "comments", "body", "feedback", "content"),
    ),
    option="--text-col",
    is_free_text=True,
    is_spare=True,
)
RATING = Column("rating", (RATINGS,), is_spare=True, suits=_rank_as_rating)
"""A rating beside a signal of another kind. It is read because its low values are negative."""
QUANTITIES = "(?!.*(stock|inventory|avail|hand|remain|balance)).*(quantity|qty|units).*"
REJECTIONS = "(is|was|has|item|order)?(negative|dislike|hate|return|refund|cancell?)(e?d)?(flag)?"
MARKS = (
    Column("quantity", ("quantity qty",), is_spare=True, suits=partial(_fits, QUANTITIES, NUMBER)),
    Column("clicked", ("click clicked isclick isclicked", "label"), is_spare=True),
    Column("rejected", ("returned",), is_spare=True, suits=partial(_fits, REJECTIONS, "")),
)
"""Columns that are read only to find negative events."""


def find_roles(sheet: Sheet, wanted: Sequence[Column]) -> dict[str, int]:
    """Return the index of each role's column."""
    places = (
        _find_by_content(sheet, wanted) if sheet.header is None else _find_by_header(sheet, wanted)
    )
    for column in wanted:
        if column.required and not column.chosen:
            name, cells = sheet.names[places[column.role]], sheet.sample[places[column.role]]
            if mostly(DATE, cells) or (not sheet.header and mostly(r"-?\d+\.\d{3,}", cells)):
                raise SiftrecError(
                    f"{sheet.source} has dates or measures, such as {quoted(max(cells))}, in its "
                    f"{column.role} column {quoted(name)}. Name the right one with {column.option}."
                )
    return places


def _find_by_header(sheet: Sheet, wanted: Sequence[Column]) -> dict[str, int]:
    places, names, sample = find_by_name(sheet, wanted), sheet.names, sheet.sample
    for column in (column for column in wanted if not column.chosen):
        at = places.get(column.role)  # Real dates replace the durations in a column called `time`.
        if at is not None and not _fits("time", r"\d{1,7}([.,]\d+)?", names[at], sample[at]):
            continue
        # A column such as `clicked` or `feedback` can have one of these beside its spare role.
        is_main = column.role in ("signal", "event")
        taken = {places.get(c.role) for c in wanted if c.usual and not (is_main and c.is_spare)}
        ranks = {p: column.suits(n, sample[p]) for p, n in enumerate(names) if p not in taken}
        found = [place for place, rank in ranks.items() if rank and rank == max(ranks.values())]
        if len(found) > 1 and column.role == "time":
            raise SiftrecError(
                f"{sheet.source} has {len(found)} possible time columns: "
                f"{listed(names[place] for place in found)}. Choose one with --time-col, or pass "
                "--time-col none."
            )
        if len(found) == 1 or (found and column in MARKS):
            places[column.role] = min(found, key=names.__getitem__)
    if places.get("text", -1) in (places.get("signal"), places.get("event")):
        del places["text"]
    return places


def _find_by_content(sheet: Sheet, wanted: Sequence[Column]) -> dict[str, int]:
    """The usual order is user, item, signal, time. What the columns hold can overrule it."""
    # A condition can name the signal or the event by a usual name.
    numbered = [
        c for c in wanted if c.usual or not any(r.knows(c.chosen or "") for r in (SIGNAL, EVENT))
    ]
    places, sample = find_by_number(sheet, numbered), sheet.sample
    roles = {column.role: column for column in wanted if column.usual}
    free = [p for p in range(len(sample)) if p not in {places.get(role) for role in roles}]

    def claim(role: str, candidates: list[int]) -> None:
        if candidates and role in roles and role not in places:
            free.remove(places.setdefault(role, candidates[0]))

    # Ids can be as long as epoch times, so those count only after the first two columns.
    dated = [p for p in free if mostly(f"{DATE}|{EPOCH}" if p > 1 else DATE, sample[p])]
    dated = dated or [p for p in free[1:2] if mostly(COMPACT_DATE, sample[p])]
    claim("time", [3] if 3 in dated else dated[::-1] if sample[2:] else [])
    # Before a rating comes an item, even one that is called `watch`.
    is_rated = not sample[2:] or (mostly(SCALE, sample[2]) and len(set(sample[1])) == 1)
    claim("event", [p for p in free if p >= 2 * is_rated and _is_event("", sample[p])])
    if free[2:] and places.keys() <= {"event"} and _may_be_times(*(sample[p] for p in free[:3])):
        raise SiftrecError(
            f"{sheet.source} has no header, and its first columns hold numbers that could be ids "
            "or times. Give the columns' numbers with --user-col, --item-col and --time-col."
        )
    first, second, *_ = [*(_item_evidence(sample[place]) for place in free[:2]), 0, 0]
    claim("item", free[:1] if first > second + 1 and "user" not in places else [])
    claim("user", free[:1])
    claim("item", free[:1])
    check_required(places, sheet, wanted)
    if 3 in free and 2 not in (places["user"], places["item"]) and not dated:
        is_rating = places.get("event") == 2 and mostly(SCALE, sample[3])
        is_time = mostly(r".*\d.*", sample[3]) or not any(sample[3])
        claim("time", [3] if is_time and not is_rating else [])
    for place in [p for p in free if p > max(places["user"], places["item"])][:1]:
        is_usual = len(sample) <= 4 or (place == 2 and places.get("time", 3) == 3)
        is_scale = mostly(SCALE, sample[place]) and len(set(sample[place])) > 1
        # A category comes before the event's type, and has a value even where nothing was rated.
        is_category = place < places.get("event", 0) and all(sample[place])
        is_category &= not roles.get("signal", SIGNAL).chosen
        claim("signal", [place] if (is_usual or is_scale) and not is_category else [])
    return places


def _may_be_times(first: Row, second: Row, third: Row) -> bool:
    is_first = mostly(EPOCH, first) and len(set(first)) > 0.3 * len(first)
    return (is_first or mostly(EPOCH, second)) and not mostly(SCALE, third)


def _item_evidence(cells: Row) -> int:
    """Score ids from 2 if they must be items to −2 if they must be users."""
    for sign, (sure, likely) in ((1, ITEM_IDS), (-1, USER_IDS)):
        if mostly(f"{sure}|{likely}", cells):
            return sign * (1 + any(re.fullmatch(sure, cell, re.IGNORECASE) for cell in cells))
    return 0


def choose_column(column: Column, name: str | None) -> Column:
    """Apply the name that an option gives to a column. `none` leaves an optional role empty."""
    if name == "none" and not column.required:
        return Column(column.role)
    return replace(column, chosen=name)
