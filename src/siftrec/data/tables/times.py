"""Dates and epoch times, as seconds since 1970. A time with no zone is taken to be in UTC."""

import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.data.options import FileOptions
from siftrec.data.tables.numbers import MISSING, holds_numbers, is_missing, numbers
from siftrec.data.tables.table import Table, matches

TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# In seconds this is the year 5138 and in milliseconds 1973, so size alone tells the units apart.
SECONDS_BELOW = 1e11
# Spreadsheets count days. These are theirs for the start of 1970 and of 2050.
EPOCH_SERIAL, LAST_SERIAL = 25_569, 54_789
DAY, MONTH, YEAR = r"0?[1-9]|[12]\d|3[01]", r"0?[1-9]|1[0-2]", r"\d{4}|\d\d"
GAP, CLOCK = "[-./, ]+", "(?:,? +|T|$)"
COMPACT_DATE = r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
# A weekday or a time of day can come before a date.
LEAD = r"(\S*[A-Za-z:]\S* |)"
SHORT_DATE = rf"{LEAD}\d\d?{GAP}\d\d?{GAP}(?:{YEAR}){CLOCK}.*"
# For each order: a date written in it, and that date with the month first.
ORDERS = {
    "dmy": (rf"{LEAD}({DAY}){GAP}({MONTH}){GAP}({YEAR}){CLOCK}(.*)", r"\1\3/\2/\4 \5"),
    "mdy": (rf"{LEAD}({MONTH}){GAP}({DAY}){GAP}({YEAR}){CLOCK}(.*)", r"\1\2/\3/\4 \5"),
    "ymd": (rf"{LEAD}(\d\d){GAP}({MONTH}){GAP}({DAY}){CLOCK}(.*)", r"\1\3/\4/\2 \5"),
}
CURE = "Correct it, or pass --time-col with another column or none."


def seconds(table: Table, role: str, options: FileOptions) -> np.ndarray:
    """NaN where a row has no time."""
    cells = table.columns[role]
    if pa.types.is_timestamp(cells.type):
        return _instants(cells)
    if not holds_numbers(table, role):
        return _dates(table, role, options.date_order)
    values = numbers(table, role, options.decimal)
    if _are_compact_dates(table, role, values):
        return _dates(table, role, None)
    if not ((values < EPOCH_SERIAL) | (values > LAST_SERIAL)).any():
        return np.round((values - EPOCH_SERIAL) * 86_400, 3)
    for _ in ("ns", "us", "ms"):
        if (is_finer := values >= SECONDS_BELOW).any():
            values = np.where(is_finer, values / 1000, values)
    if (is_wild := np.abs(values) >= SECONDS_BELOW).any():
        raise table.refusal(role, is_wild, f"is too large for a time. {CURE}")
    return values


def _are_compact_dates(table: Table, role: str, values: np.ndarray) -> bool:
    """Numbers such as 20240131 and 20240131235959."""
    days = np.nanmax(values, initial=0) // 10**6
    is_in_range = 19 <= days <= 20 or 19 <= days // 10**6 <= 20
    compact = rf"{MISSING}|{COMPACT_DATE}(\d{{6}})?"
    return bool(is_in_range and matches(table.text(role), compact).all())


def _instants(cells: pa.ChunkedArray) -> np.ndarray:
    ticks = cells.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy()
    return ticks / TICKS[cells.type.unit]


def _dates(table: Table, role: str, order: str | None) -> np.ndarray:
    # Arrow reads ISO dates, all with a zone or all without, many times faster than pandas.
    text = pc.if_else(pa.array(table.is_empty(role)), None, table.text(role))
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return _instants(text.cast(pa.timestamp("us", zone)))
    table, places = table.distinct(role)
    text = _month_first(table, role, order)
    # pandas would put a bare time of day, or a day and month, in the present year.
    has_year = matches(text, r".*\d{4}.*|.*\d/\d+/\d.*|\d\d?[- ][a-z]{3,}[- ]\d\d( .*)?")
    values = _parsed(pc.if_else(pa.array(has_year), text, None))
    if (bad := np.isnan(values) & ~is_missing(table, role)).any():
        raise table.refusal(role, bad, f"cannot be read as a date with a year. {CURE}")
    return values[places]


def _month_first(table: Table, role: str, order: str | None) -> pa.ChunkedArray:
    """Dates such as 31/01/2024 in the order that pandas reads, if only one order fits them all."""
    text = table.text(role)
    short = matches(text, SHORT_DATE)
    if not short.any():
        return text
    misfits = {o: short & ~matches(text, ORDERS[o][0]) for o in ([order] if order else ORDERS)}
    fitting = [name for name, misfit in misfits.items() if not misfit.any()]
    if not fitting:
        name = min(misfits, key=lambda name: misfits[name].sum())
        raise table.refusal(role, misfits[name], f"is not a date in the order {name}. {CURE}")
    if len(fitting) > 1:
        choices = " or ".join(f"--date-order {name}" for name in fitting)
        raise table.refusal(
            role, short, f"has no clear order of day and month. Say which with {choices}."
        )
    pattern, month_first = ORDERS[fitting[0]]
    return pc.utf8_rtrim_whitespace(pc.replace_substring_regex(text, f"^{pattern}$", month_first))


def _parsed(dates: pa.ChunkedArray) -> np.ndarray:
    """Each date in the form of the first, or failing that, and slowly, in a form of its own."""
    import pandas as pd

    text, values = dates.to_pandas(), np.full(len(dates), np.nan)
    with warnings.catch_warnings(action="ignore"):
        for form in (None, "ISO8601", "mixed"):
            left = np.isnan(values)
            found = pd.to_datetime(text[left], format=form, errors="coerce", utc=True)
            values[left] = (found - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return values
