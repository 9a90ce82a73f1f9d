"""Dates and epoch times, as seconds since 1970. A time with no zone is taken to be in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil.parser import parse

from siftrec.data.options import FileOptions
from siftrec.data.tables.cells import MISSING, holds_numbers, parse_numbers
from siftrec.data.tables.table import Table, matches

TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# In seconds this is the year 5138 and in milliseconds 1973, so size alone tells the units apart.
SECONDS_BELOW = 1e11
FIRST_REAL_TIME = 1e8  # in 1973
# Spreadsheets store a date as a count of days. These are the counts for 1970 and 2050.
EPOCH_SERIAL, LAST_SERIAL = 25_569, 54_789
DAY, MONTH, YEAR = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])", r"(\d{4}|\d\d)"
COMPACT_DATE = r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
NO_TIME = rf"{MISSING}|0|0\.0|-1"
CLOCK = (
    r"(?i)^(?P<before>(?:.*?[^\d:+-])??)(?P<h>[01]?\d|2[0-3]):(?P<m>[0-5]?\d)"
    r"(?::(?P<s>[0-6]?\d(?:[.,]\d+)?))?(?: ?(?P<half>[ap])\.?m\b\.?)?(?P<after>.*)$"
)
# A weekday or a time of day can come before a date.
SHORT_DATE = r"(\S*[A-Za-z:]\S* |){}[-./, ]+{}[-./, ]+{}(?:,? +|T|$)(.*)"
# For each order: a date written in it, and that date with the month first.
ORDERS = {
    "dmy": (SHORT_DATE.format(DAY, MONTH, YEAR), r"\1\3/\2/\4 \5"),
    "mdy": (SHORT_DATE.format(MONTH, DAY, YEAR), r"\1\2/\3/\4 \5"),
    "ymd": (SHORT_DATE.format(r"(\d\d)", MONTH, DAY), r"\1\3/\4/\2 \5"),
}
# Hours ahead of UTC. CST, IST and BST each name several zones.
ZONES = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4, "WET": 0}
ZONES |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "AEST": 10, "AEDT": 11}
CURE = "Correct it, or pass --time-col with another column or none."

Times = tuple[np.ndarray, str | None]


def parse_times(table: Table, role: str, options: FileOptions) -> Times:
    """Return seconds since 1970, or NaN for no time, and the order of day and month."""
    cells = table.columns[role]
    if pa.types.is_timestamp(cells.type):
        return _cast_to_seconds(cells, cells.type), options.date_order
    if not holds_numbers(table, role) or are_compact_dates(table.sample(role)):
        return _parse_dates(table, role, options.date_order)
    return _parse_epochs(table, role, options.decimal), options.date_order


def _parse_epochs(table: Table, role: str, decimal: str | None) -> np.ndarray:
    """Among real dates, 0 and −1 mean no time."""
    values = parse_numbers(table, role, decimal)
    lowest, highest = np.min(values, where=values > 0, initial=np.inf), np.nanmax(values, initial=0)
    are_spreadsheet_days = EPOCH_SERIAL + 10_000 <= lowest <= highest <= LAST_SERIAL
    if are_spreadsheet_days or FIRST_REAL_TIME <= lowest < np.inf:
        values = np.where((values == 0) | (values == -1), np.nan, values)
    if not ((values < EPOCH_SERIAL) | (values > LAST_SERIAL)).any():
        return np.round((values - EPOCH_SERIAL) * 86_400, 3)
    for _ in ("ns", "us", "ms"):
        if (is_finer := values >= SECONDS_BELOW).any():
            values = np.where(is_finer, values / 1000, values)
    if (is_wild := np.abs(values) >= SECONDS_BELOW).any():
        raise table.refusal(role, is_wild, f"is too large for a time. {CURE}")
    return values


def are_compact_dates(text: pa.ChunkedArray) -> bool:
    """Whether a column holds numbers such as 20240131 and 20240131235959."""
    is_date = matches(text, rf"{COMPACT_DATE}(\d{{6}})?(\.0)?")
    return bool(is_date.sum() > 0.9 * (~matches(text, NO_TIME)).sum())


def _cast_to_seconds(cells: pa.ChunkedArray, kind: pa.TimestampType) -> np.ndarray:
    """Convert one chunk at a time, because tens of millions of dates take a gigabyte as text."""
    ticks = []
    for chunk in cells.chunks:
        chunk = chunk if chunk.type == kind else pc.if_else(pc.equal(chunk, ""), None, chunk)
        ticks.append(chunk.cast(kind).cast(pa.int64()).cast(pa.float64(), safe=False))
    return pa.chunked_array(ticks).to_numpy() / TICKS[kind.unit]


def _parse_dates(table: Table, role: str, order: str | None) -> Times:
    """Arrow casts ISO dates. Any others go to dateutil, once for each day and zone."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return _cast_to_seconds(table.text(role), pa.timestamp("us", zone)), order
    table, codes = table.distinct(role)
    days, clocks = _split_off_clock(table.text(role))
    days, order = _put_month_first(days, order, table, role)
    days = days.dictionary_encode().combine_chunks()
    values = (
        np.array([_parse_day(day) for day in days.dictionary.to_pylist()])[days.indices] + clocks
    )
    if (is_vague := np.isinf(values)).any():
        raise table.refusal(role, is_vague, "has an unclear zone. Write its offset, as in +05:30.")
    if (bad := np.isnan(values) & ~table.matching(role, NO_TIME)).any():
        raise table.refusal(role, bad, f"cannot be read as a date with a year. {CURE}")
    return values[codes], order


def _split_off_clock(text: pa.ChunkedArray) -> tuple[pa.ChunkedArray, np.ndarray]:
    """Return each date with its time of day set to 00:00, and that time of day in seconds."""
    text = pc.replace_substring_regex(text, rf"^{COMPACT_DATE}\.0$", r"\1\2\3")
    compact = rf"^{COMPACT_DATE}T?(\d\d)(\d\d)(\d\d)(\.0$)?"
    text = pc.replace_substring_regex(text, compact, r"\1-\2-\3 \4:\5:\6")
    text = pc.replace_substring_regex(text, r"^\[?(.*/\d{4}):([^]]*)]?", r"\1 \2")  # As in Apache.
    before, *clock, half, after = pc.extract_regex(text, CLOCK).flatten()
    hours, minutes, rest = (
        pc.utf8_lpad(pc.replace_substring(pc.fill_null(part, ""), ",", "."), 1, "0").cast("float64")
        for part in clock
    )
    half = pc.fill_null(half, "")
    hours = np.where(matches(half, ""), hours, np.mod(hours, 12) + 12 * matches(half, "p"))
    days = pc.binary_join_element_wise(before, after, pa.scalar("00:00", text.type))
    return pc.coalesce(days, text), 3600 * hours + 60 * np.asarray(minutes) + np.asarray(rest)


def _put_month_first(
    days: pa.ChunkedArray, order: str | None, table: Table, role: str
) -> tuple[pa.ChunkedArray, str | None]:
    """Rewrite dates such as 31/01/2024 with the month first, if only one order fits them all."""
    if not (short := matches(days, SHORT_DATE.format(r"\d\d?", r"\d\d?", YEAR))).any():
        return days, order
    misfits = {o: short & ~matches(days, ORDERS[o][0]) for o in ([order] if order else ORDERS)}
    if not (fitting := [name for name, misfit in misfits.items() if not misfit.any()]):
        name = min(misfits, key=lambda name: misfits[name].sum())
        raise table.refusal(role, misfits[name], f"is not a date in the order {name}. {CURE}")
    if len(fitting) > 1:
        choices = " or ".join(f"--date-order {name}" for name in fitting)
        raise table.refusal(
            role, short, f"has no clear order of day and month. Say which with {choices}."
        )
    pattern, month_first = ORDERS[fitting[0]]
    return pc.replace_substring_regex(days, f"^{pattern}$", month_first), fitting[0]


def _parse_day(day: str) -> float:
    """Return epoch seconds, NaN unless it is a date with a year, or inf for an unknown zone."""

    def offset(name: str | None, ahead: int | None) -> int:
        return ahead if ahead is not None else 3600 * ZONES[name] if name else 0

    # dateutil reads GMT+2 as POSIX does, as two hours behind. A name after an offset adds nothing.
    day = re.sub(r"(?:GMT|UTC)? ?(?<=[ 0TC])([-+]\d[\d:]*)( \(.*\)$| [A-Z]{3,5}$)?", r"\1", day)
    day = re.sub(r"(?<=^\d{4})-?Q([1-4])$", lambda q: f"-{3 * int(q[1]) - 2}", day)
    try:
        moment = parse(day, default=datetime(1, 1, 1, tzinfo=UTC), tzinfos=offset)
        has_year = moment.year > 1 and not re.fullmatch(r"\d{5,7}|\d{,3}", day)
        return moment.timestamp() if has_year else np.nan
    except KeyError:
        return np.inf
    except (ValueError, OverflowError):
        return np.nan
