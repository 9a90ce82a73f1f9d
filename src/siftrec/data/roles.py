"""Which column of a log is which: by its usual name, or else by what it holds."""

import re
from collections.abc import Sequence
from dataclasses import replace

from siftrec.common.errors import SiftrecError
from siftrec.data.event_types import is_known_type, words_of
from siftrec.data.tables.columns import Column, by_name, by_number, complete, plain
from siftrec.data.tables.numbers import MISSING, NUMBER
from siftrec.data.tables.sheet import Row, Sheet
from siftrec.data.tables.times import COMPACT_DATE
from siftrec.data.wording import listed, quoted

MONTH_NAME = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = (
    r"([a-z]{3,9},? )?("
    r"(19|20)\d\d([-/.])(0?[1-9]|1[0-2])\4[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\6(19|20)\d\d|"
    rf"[0-3]?\d/[0-3]?\d/\d\d|\d\d?[- ]?{MONTH_NAME}[-, ]*\d\d(\d\d)?|"
    rf"{MONTH_NAME} \d\d?,? .*\d{{4}}"
    r")([T, ]+\d\d?:\d\d.*)?"
)
# From 1995 to 2036, in seconds or in any finer unit.
EPOCH = rf"([89]\d{{8}}|1\d{{9}}|20\d{{8}})(\d{{3}}){{0,3}}(\.\d+)?|{COMPACT_DATE}(\d{{6}})?"
SCALE = r"-1|\d([.,][05]0*)?|10([.,]0+)?"
# Amazon's ratings-only files have put these two in either order.
ITEM_ID = r"(?-i:B0[0-9A-Z]{8})|[01]\d{8}[\dX]|(item|product|sku|movie)[-_ ]?\d+"
USER_ID = r"(?-i:A[0-9A-Z]{9,27})|(user|customer|visitor)[-_ ]?\d+"
RATINGS = "rating ratings stars overall"
OUTCOMES = (
    "(is|has|was)?(click|like|purchase|bought|buy|convert|conversion|watch|play|relevant|"
    "recommend|votedup|thumbsup)(e?d)?|target|outcome|response|reward|vote"
)


def mostly(pattern: str, cells: Row) -> bool:
    filled = [cell for cell in cells if not re.fullmatch(MISSING, cell, re.IGNORECASE)]
    return sum(bool(re.fullmatch(pattern, c, re.IGNORECASE)) for c in filled) > 0.9 * len(filled)


def is_rating_name(name: str) -> bool:
    """Such as `Book-Rating`, but not an item's `average_rating`."""
    is_summary = re.search("av(era)?ge?|mean|num|count|total|imdb|pred|content|^age", plain(name))
    return not is_summary and bool(re.search("(?<!ope)ratings?$|stars?$|^overall$", plain(name)))


def _is_rating(name: str, cells: Row) -> bool:
    return is_rating_name(name) and mostly(NUMBER, cells)


def _is_signal(name: str, cells: Row) -> bool:
    is_flag = bool(re.fullmatch(OUTCOMES, plain(name))) and mostly(
        r"-?[01](\.0)?|true|false|yes|no", cells
    )
    return is_flag or _is_rating(name, cells)


def _is_event(name: str, cells: Row) -> bool:
    """`name` is empty where there is no header."""
    is_named_so = re.search("(^|type|kind|status|state|feedback|verb|event|action)$", plain(name))
    return bool(is_named_so) and 2 * sum(map(is_known_type, cells)) > len(cells)


def _is_time(name: str, cells: Row) -> bool:
    """A date that describes a user or an item is not the event's."""
    if re.search("birth|dob|signup|regist|join|since|release|publi|launch|expir", plain(name)):
        return False
    is_named_so = re.search(r"time|stamp|\b(date|dat|day|epoch|at|ts|dt)\b", words_of(name))
    return mostly(f"{DATE}|{EPOCH}" if is_named_so else DATE, cells)


def _ids(nouns: str) -> str:
    return " ".join(noun + end for noun in nouns.split() for end in ("", "id", "idx", "key", "no"))


USER = Column(
    "user",
    (
        _ids("user customer visitor reviewer member client") + " uid",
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
        _ids("item product movie business article book song track video news content game")
        + " iid asin sku isbn stockcode",
        "itemname productname " + _ids("artist anime recipe venue poi"),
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
    suits=_is_signal,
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
    is_prose=True,
    is_spare=True,
)
RATING = Column("rating", (RATINGS,), is_spare=True, suits=_is_rating)
"""Read beside a signal of another kind, for its low values."""
MARKS = (
    Column("quantity", ("quantity qty units orderquantity",), is_spare=True),
    Column("clicked", ("click clicked isclick isclicked", "label"), is_spare=True),
    Column(
        "rejected",
        (
            "negative dislike disliked isdislike ishate return returned isreturn isreturned",
            "refund refunded isrefund isrefunded cancelled canceled iscancelled iscanceled",
        ),
        is_spare=True,
    ),
)
"""Columns that are read only to find negative events."""


def find_roles(sheet: Sheet, wanted: Sequence[Column]) -> dict[str, int]:
    """The place of each role's column."""
    places = _by_content(sheet, wanted) if sheet.header is None else _by_header(sheet, wanted)
    for column in wanted:
        if column.required and not column.chosen:
            name, cells = sheet.names[places[column.role]], sheet.sample[places[column.role]]
            if mostly(DATE, cells) or (not sheet.header and mostly(r"-?\d+\.\d{3,}", cells)):
                raise SiftrecError(
                    f"{sheet.source} has dates or measures, such as {quoted(max(cells))}, in its "
                    f"{column.role} column {quoted(name)}. Name the right one with {column.option}."
                )
    return places


def _by_header(sheet: Sheet, wanted: Sequence[Column]) -> dict[str, int]:
    places, names = by_name(sheet, wanted), sheet.names
    text = next((column for column in wanted if column.is_prose), TEXT)
    if (
        "text" in places
        and not text.chosen
        and _is_event(names[at := places["text"]], sheet.sample[at])
    ):
        del places["text"]  # A column such as `feedback` can hold like and dislike.
    taken = {places[column.role] for column in wanted if column.usual and column.role in places}
    for column in wanted:
        if column.role in places or column.chosen:
            continue
        # A mark can be the signal too.
        marks = {places.get(mark.role) for mark in MARKS if column.role == "signal"}
        found = [
            place
            for place, cells in enumerate(sheet.sample)
            if place not in taken - marks and column.suits(names[place], cells)
        ]
        if len(found) > 1 and column.role == "time":
            raise SiftrecError(
                f"{sheet.source} has {len(found)} possible time columns: "
                f"{listed(names[place] for place in found)}. Choose one with --time-col, or pass "
                "--time-col none."
            )
        if len(found) == 1:
            places[column.role] = found[0]
            taken.add(found[0])
    return places


def _by_content(sheet: Sheet, wanted: Sequence[Column]) -> dict[str, int]:
    """The usual order is user, item, signal, time. What the columns hold can overrule it."""
    # A condition can name the signal or the event by a usual name.
    numbered = [
        c for c in wanted if c.usual or not any(r.knows(c.chosen or "") for r in (SIGNAL, EVENT))
    ]
    places, sample = by_number(sheet, numbered), sheet.sample
    roles = {column.role: column for column in wanted if column.usual}
    free = [p for p in range(len(sample)) if p not in {places.get(role) for role in roles}]

    def claim(role: str, candidates: list[int]) -> None:
        if candidates and role in roles and role not in places:
            free.remove(places.setdefault(role, candidates[0]))

    # Ids can be as long as epoch times, so those count only after the first two columns.
    dated = [p for p in free if mostly(f"{DATE}|{EPOCH}" if p > 1 else DATE, sample[p])]
    if sample[2:] and not (dated or places) and _starts_with_times(sample):
        raise SiftrecError(
            f"{sheet.source} has no header, and its first columns hold numbers that could be ids "
            "or times. Give the columns' numbers with --user-col, --item-col and --time-col."
        )
    claim("time", [3] if 3 in dated else dated[::-1] if sample[2:] else [])
    if free[1:] and mostly(ITEM_ID, sample[free[0]]) and mostly(USER_ID, sample[free[1]]):
        claim("item", free[:1] if "user" not in places else [])
    claim("user", free[:1])
    claim("item", free[:1])
    complete(places, sheet, wanted)
    claim("event", [place for place in free if _is_event("", sample[place])])
    if 3 in free and 2 not in (places["user"], places["item"]) and not dated:
        claim("time", [3] if mostly(r".*\d.*", sample[3]) or not any(sample[3]) else [])
    for place in [p for p in free if p > max(places["user"], places["item"])][:1]:
        is_usual = len(sample) <= 4 or (place == 2 and places.get("time", 3) == 3)
        is_scale = mostly(SCALE, sample[place]) and len(set(sample[place])) > 1
        claim("signal", [place] if is_usual or is_scale else [])
    return places


def _starts_with_times(sample: list[Row]) -> bool:
    first = sample[0]
    return (
        mostly(EPOCH, first) and len(set(first)) > 0.3 * len(first) and not mostly(SCALE, sample[2])
    )


def chosen(column: Column, name: str | None) -> Column:
    """The column as an option names it. `none` leaves an optional role empty."""
    if name == "none" and not column.required:
        return Column(column.role)
    return replace(column, chosen=name)
