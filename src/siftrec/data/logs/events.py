"""The log as it happened: for each event a user, an item, and any time, type, value and review."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from siftrec.common.errors import SiftrecError
from siftrec.data import roles
from siftrec.data.interactions import Mask, Stance
from siftrec.data.logs.condition import Condition, tested
from siftrec.data.logs.joining import PATH_DATE, read_log
from siftrec.data.logs.placeholders import with_ids
from siftrec.data.numbering import Coded
from siftrec.data.options import DataOptions
from siftrec.data.tables.columns import Column, plain
from siftrec.data.tables.ids import id_cells
from siftrec.data.tables.numbers import holds_numbers, numbers
from siftrec.data.tables.prose import prose
from siftrec.data.tables.table import Table
from siftrec.data.tables.times import FIRST_REAL_TIME, seconds
from siftrec.data.wording import counted, listed, quoted

MOST_TYPES = 200
LONGEST_DURATION = 1e6
YEAR_OR_MONTH = r"((19|20)\d\d(0[1-9]|1[0-2])?(\.0)?)?"
FIRST_LOOK = 100_000
"""Rows that nearly always show that a column varies within users and items."""


class Mark(NamedTuple):
    cells: str
    """The pattern of the cells that make an event negative."""
    comparison: str
    stance: Stance


MARKS = {
    "quantity": Mark(r"[-−]\d.*|\(\d.*\)", "< 0", Stance.REJECTED),
    "clicked": Mark(r"(0|-1)(\.0*)?|false|f|no|n", "<= 0", Stance.IGNORED),
    "rejected": Mark(r"1(\.0*)?|true|t|yes|y", "== 1", Stance.REJECTED),
}


class Types(NamedTuple):
    names: list[str]
    places: np.ndarray

    def looked_up(self, values: Mapping[str, float], default: np.number) -> np.ndarray:
        """For each event, the value under its type's name in lower case."""
        by_type = [values.get(name.lower(), default) for name in self.names]
        return np.array(by_type, default.dtype)[self.places]


@dataclass(frozen=True, eq=False)
class Events:
    """In the source's order, with repeats and negative events, under the source's ids."""

    users: Coded
    items: Coded
    is_anonymous: Mask
    times: np.ndarray | None
    types: Types | None
    values: dict[str, np.ndarray]
    """Any `signal`, and any `rating` that is not the signal."""
    marks: dict[str, Mask]
    """By role, the events that a column such as the quantity marks as negative."""
    clean: Mask | None
    negative: Mask | None
    """The events that a condition given to `--negative` names."""
    texts: np.ndarray | None
    names: dict[str, str]
    """Each role's column, as a condition would name it."""
    notes: tuple[str, ...]


def read_events(parts: Sequence[Sequence[Any]], options: DataOptions) -> list[Events]:
    """The events of each part. Conditions are judged on all together, as one may lack a column."""
    clean = None if options.clean is None else Condition("--clean", options.clean, options.decimal)
    negative = None
    if options.negative is not None and options.negative not in ("auto", "none"):
        negative = Condition("--negative", options.negative, options.decimal)
    wanted = _wanted(options, [test for test in (clean, negative) if test])
    read = (read_log(p, wanted + _text(options, n > 0), options) for n, p in enumerate(parts))
    tables, anonymous = zip(*(with_ids(table, options) for table in read), strict=True)
    cleans, negatives = (t.passes(tables) if t else [None] * len(tables) for t in (clean, negative))
    if clean:
        tables = tuple(t.noting(_clean_note(m, clean)) for t, m in zip(tables, cleans, strict=True))
    return [
        _events(*columns, options, is_whole_log=len(tables) == 1)
        for columns in zip(tables, anonymous, cleans, negatives, strict=True)
    ]


def _wanted(options: DataOptions, tests: list[Condition]) -> list[Column]:
    named: dict[str, str] = {}
    for test in tests:
        named |= {n: test.option for n in test.columns if plain(n) != "signal" and n not in named}
    signal = roles.chosen(roles.SIGNAL, options.signal_col)
    for name, option in named.items():
        is_usual = roles.SIGNAL.knows(name) and not roles.EVENT.knows(name)
        if is_usual and option == "--clean" and not (options.signal_col or signal.chosen):
            signal = replace(signal, chosen=name, option=option)
    return [
        roles.chosen(roles.USER, options.user_col),
        roles.chosen(roles.ITEM, options.item_col),
        signal,
        roles.chosen(roles.TIME, options.time_col),
        roles.chosen(replace(roles.EVENT, is_spare=not options.event_col), options.event_col),
        *([roles.RATING] if signal.usual else []),
        *roles.MARKS,
        *(Column(tested(name), chosen=name, option=option) for name, option in named.items()),
    ]


def _text(options: DataOptions, is_held_out: bool) -> list[Column]:
    """Only training rows need the column that was asked for."""
    text = replace(roles.TEXT, is_spare=is_held_out or not options.text_col)
    return [roles.chosen(text, options.text_col)]


def _clean_note(mask: Mask | None, clean: Condition) -> str:
    if mask is None:
        return "There is no column for --clean to test, so no row is marked as noisy."
    return f"{mask.sum():,} of {counted(len(mask), 'row')} pass {quoted(clean.text)}."


def _events(
    table: Table,
    is_anonymous: Mask,
    clean: Mask | None,
    negative: Mask | None,
    options: DataOptions,
    is_whole_log: bool,
) -> Events:
    notes: list[str] = []
    table = _with_type(table, options)
    readers: dict[str, Callable[[], Any]] = {
        "signal": lambda: _values(table, "signal", options, notes),
        "rating": lambda: _values(table, "rating", options, notes),
        "event": lambda: _types(table),
        "time": lambda: _times(table, options, notes, is_whole_log),
        "text": lambda: prose(table, "text"),
    }
    found: dict[str, Any] = dict.fromkeys(readers)
    for role in filter(table.columns.__contains__, readers):
        is_guess = _is_guess(table, role, options)
        if is_guess and all(_describes_ids(table, role, n) for n in (FIRST_LOOK, len(table))):
            notes.append(f"Took {table.label(role)} to describe a user or an item, not an event.")
            continue
        try:
            found[role] = readers[role]()
        except SiftrecError as error:  # A column that nobody asked for cannot stop the load.
            if not (is_guess or role == "rating") or "--date-order" in str(error):
                raise
            notes.append(f"Left out the {role}. {error}")
    marks = {
        role: table.matching(role, MARKS[role].cells) for role in MARKS if role in table.columns
    }
    if found["text"] is None and "text" in table.columns:
        notes.append(f"There is no review text in {table.label('text')}. Check --text-col.")
    used = ["user", "item", *(role for role in found if found[role] is not None)]
    columns = ", ".join(f"{role} from {table.label(role)}" for role in used)
    read = {name for role, name in table.names.items() if role in used or role not in found}
    if unused := [name for name in (*table.unused, *table.names.values()) if name not in read]:
        notes.insert(0, f"Unused columns: {listed(dict.fromkeys(unused))}.")
    return Events(
        users=_ids(table, "user"),
        items=_ids(table, "item"),
        is_anonymous=is_anonymous,
        times=found["time"],
        types=found["event"],
        values={role: found[role] for role in ("signal", "rating") if role in used},
        marks=marks,
        clean=clean,
        negative=negative,
        texts=found["text"],
        names={role: name if table.has_header else role for role, name in table.names.items()},
        notes=(f"Read {counted(len(table), 'row')}: {columns}.", *table.notes, *notes),
    )


def _is_guess(table: Table, role: str, options: DataOptions) -> bool:
    """Whether a column has its role for what it holds, and not by its name or an option."""
    usual = {"time": roles.TIME, "event": roles.EVENT, "text": roles.TEXT}.get(role, roles.SIGNAL)
    is_named = (
        usual.knows(name := table.names[role]) or roles.SIGNAL.knows(name) or name == PATH_DATE
    )
    return table.has_header and not (is_named or getattr(options, f"{role}_col", None))


def _describes_ids(table: Table, role: str, rows: int) -> bool:
    """Whether a column follows from the user or the item, as a birthday or a hotel's stars do."""
    head = replace(table, columns={r: table.columns[r][:rows] for r in ("user", "item", role)})
    distinct, values = head.distinct(role)
    # One item that everyone rejects makes two values that follow from the item.
    for owner, fewest in (("user", 2), ("item", np.inf if role == "event" else 3)):
        owners, places = head.distinct(owner)
        of_owner = np.zeros(len(owners), values.dtype)
        of_owner[places] = values
        if (
            len(distinct) >= fewest
            and len(places) >= 2 * len(owners)
            and (of_owner[places] == values).all()
        ):
            return True
    return False


def _ids(table: Table, role: str) -> Coded:
    distinct, places = table.distinct(role)
    return Coded(id_cells(distinct, role), places)


def _with_type(table: Table, options: DataOptions) -> Table:
    """A signal of words, or of the events' codes, is their type."""
    if "signal" not in table.columns or "event" in table.columns or options.event_col:
        return table
    name = table.names["signal"]
    if holds_numbers(table, "signal") and not roles.EVENT.knows(name):
        return table
    columns = table.columns | {"event": table.columns["signal"]}
    return replace(table, columns=columns, names=table.names | {"event": name})


def _types(table: Table) -> Types | None:
    distinct, places = table.distinct("event")
    if len(distinct) > MOST_TYPES:
        return None
    return Types(distinct.text("event").to_pylist(), places.astype(np.uint8))


def _values(table: Table, role: str, options: DataOptions, notes: list[str]) -> np.ndarray | None:
    if not holds_numbers(table, role):
        return None
    distinct, places = table.distinct(role)
    values = numbers(distinct, role, options.decimal).astype(np.float32)[places]
    if missing := int(np.isnan(values).sum()):
        notes.append(f"Kept {counted(missing, 'row')} with no {role}.")
    return None if missing == len(table) else values


def _times(
    table: Table, options: DataOptions, notes: list[str], is_whole_log: bool
) -> np.ndarray | None:
    times = seconds(table, "time", options)
    if (missing := int(np.isnan(times).sum())) == len(table):
        notes.append("The time column is empty, so there are no times.")
        return None
    first, last = np.nanmin(times), np.nanmax(times)
    is_asked_for = options.time_col or options.split_at or options.split not in (None, "random")
    if not is_asked_for:
        is_constant = first == last and is_whole_log and not missing
        if is_constant or (last < FIRST_REAL_TIME and _are_durations(table, times)):
            holds = "one time for every row" if is_constant else "small numbers, as durations do"
            notes.append(
                f"There are no times, as {table.label('time')} holds {holds}. If the events' "
                "times are there or elsewhere, name their column with --time-col."
            )
            return None
    start, end = (np.datetime64(int(time), "s") for time in (first, last))
    notes.append(f"Times run from {start} to {end}, UTC.")
    if missing:
        notes.append(f"Gave the earliest time to {counted(missing, 'row')} with none.")
    return times


def _are_durations(table: Table, times: np.ndarray) -> bool:
    """Small numbers are times if their name says so, or if they count up as each user goes on."""
    if not holds_numbers(table, "time") or plain(table.names["time"]) not in ("time", "4"):
        return False
    if np.nanmedian(times) > LONGEST_DURATION or table.matching("time", YEAR_OR_MONTH).all():
        return False
    users = table.distinct("user")[1]
    if not (times % 1).any() and np.ptp(times) <= np.bincount(users).max():
        return False  # They are places in a user's history.
    order = np.argsort(users, kind="stable")
    steps = np.diff(times[order])[np.diff(users[order]) == 0]
    return min(np.sum(steps < 0), np.sum(steps > 0)) > 0.05 * len(steps)
