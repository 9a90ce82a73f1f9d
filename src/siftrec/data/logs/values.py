"""Read a log's optional columns, and leave out those whose content does not fit their role."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from siftrec.common.errors import SiftrecError
from siftrec.data import roles
from siftrec.data.logs.joining import PATH_DATE
from siftrec.data.options import DataOptions
from siftrec.data.tables.cells import holds_numbers, parse_numbers, parse_text
from siftrec.data.tables.columns import normalise
from siftrec.data.tables.table import Table
from siftrec.data.tables.times import FIRST_REAL_TIME, parse_times
from siftrec.data.wording import counted

MOST_TYPES = 200
YEAR_OR_MONTH = r"((19|20)\d\d(0[1-9]|1[0-2])?(\.0)?)?"
FIRST_LOOK = 100_000
"""This many rows are nearly always enough to show that a column varies within users and items."""


class EventTypes(NamedTuple):
    names: list[str]
    codes: np.ndarray

    def look_up(self, values: Mapping[str, float], default: np.number) -> np.ndarray:
        """Return, for each event, the value that is stored under its type's lower-case name."""
        by_type = [values.get(name.lower(), default) for name in self.names]
        return np.array(by_type, default.dtype)[self.codes]


def read_values(
    table: Table, options: DataOptions, notes: list[str], is_whole_log: bool
) -> dict[str, Any]:
    """Return the signal, rating, event types, times and text by role, with None if absent."""

    def read_times() -> np.ndarray | None:
        times, found["date_order"] = parse_times(table, "time", options)
        return _checked_times(times, table, options, notes, is_whole_log)

    readers: dict[str, Callable[[], Any]] = {
        "signal": lambda: _read_numbers(table, "signal", options, notes),
        "rating": lambda: _read_numbers(table, "rating", options, notes),
        "event": lambda: _read_types(table),
        "time": read_times,
        "text": lambda: parse_text(table, "text"),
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
    return found


def _is_guess(table: Table, role: str, options: DataOptions) -> bool:
    """Whether a column got its role from its content, rather than its name or an option."""
    usual = {"time": roles.TIME, "event": roles.EVENT, "text": roles.TEXT}.get(role, roles.SIGNAL)
    name = table.names[role]
    is_named = usual.knows(name) or roles.SIGNAL.knows(name) or name == PATH_DATE
    return table.has_header and not (is_named or getattr(options, f"{role}_col", None))


def _describes_ids(table: Table, role: str, rows: int) -> bool:
    """Whether the user or the item determines a column, as with a birthday or a hotel's stars."""
    head = replace(table, columns={r: table.columns[r][:rows] for r in ("user", "item", role)})
    distinct, values = head.distinct(role)
    # One item that everyone rejects makes two values that follow from the item.
    for owner, fewest in (("user", 2), ("item", np.inf if role == "event" else 3)):
        owners, codes = head.distinct(owner)
        of_owner = np.zeros(len(owners), values.dtype)
        of_owner[codes] = values
        is_telling = len(distinct) >= fewest and len(codes) >= 2 * len(owners)
        if is_telling and (of_owner[codes] == values).all():
            return True
    return False


def _read_types(table: Table) -> EventTypes | None:
    distinct, codes = table.distinct("event")
    if len(distinct) > MOST_TYPES:
        return None
    return EventTypes(distinct.text("event").to_pylist(), codes.astype(np.uint8))


def _read_numbers(
    table: Table, role: str, options: DataOptions, notes: list[str]
) -> np.ndarray | None:
    if not holds_numbers(table, role):
        return None
    distinct, codes = table.distinct(role)
    values = parse_numbers(distinct, role, options.decimal).astype(np.float32)[codes]
    if missing := int(np.isnan(values).sum()):
        notes.append(f"Kept {counted(missing, 'row')} with no {role}.")
    return None if missing == len(table) else values


def _checked_times(
    times: np.ndarray, table: Table, options: DataOptions, notes: list[str], is_whole_log: bool
) -> np.ndarray | None:
    if (missing := int(np.isnan(times).sum())) == len(table):
        notes.append("The time column is empty, so there are no times.")
        return None
    first, last = np.nanmin(times), np.nanmax(times)
    is_asked_for = options.time_col or options.split_at or options.split not in (None, "random")
    if not is_asked_for:
        is_constant = first == last and is_whole_log
        if is_constant or _are_durations(table, times, options):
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


def _are_durations(table: Table, times: np.ndarray, options: DataOptions) -> bool:
    """Small numbers are times if their name says so, or if they count up through the file."""
    if not holds_numbers(table, "time") or normalise(table.names["time"]) not in ("time", "4"):
        return False
    if np.nanmedian(times) > FIRST_REAL_TIME or table.matching("time", YEAR_OR_MONTH).all():
        return False
    users = table.distinct("user")[1]
    if not (times % 1).any() and np.ptp(times) <= np.bincount(users).max():
        return False  # They are positions in a user's history.
    order, steps = np.argsort(users, kind="stable"), np.diff(times)
    own = np.diff(times[order])[np.diff(users[order]) == 0]
    if min(np.sum(own < 0), np.sum(own > 0)) > 0.05 * len(own):
        return True
    if options.split is None and min(np.sum(steps < 0), np.sum(steps > 0)) > 0.001 * len(steps):
        raise SiftrecError(
            f"{table.source} has small numbers in {table.label('time')}, which could be times or "
            f"durations. Pass --time-col {table.names['time']} for times, or --time-col none."
        )
    return False
