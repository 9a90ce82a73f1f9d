"""Lengths of time, such as 12h and 7d. `--help` imports this: keep it light."""

import re
from datetime import timedelta
from typing import Any

DAY = 86_400
UNITS = {"week": 7 * DAY, "day": DAY, "hour": 3600, "minute": 60}
DURATION = re.compile(r"(\d*\.?\d+) *(?:(w|d|h)|(min)s?|(week|day|hour|minute)s?)")


def parse_duration(given: Any) -> float:
    """Return the seconds. A bare number and `m`, which could be months, are refused."""
    if isinstance(given, timedelta):
        seconds = given.total_seconds()
    elif found := DURATION.fullmatch(str(given).strip().lower()):
        unit = found[found.lastindex or 0]
        seconds = float(found[1]) * next(n for name, n in UNITS.items() if name.startswith(unit))
    else:
        raise ValueError("Write a number and its unit, as in 30min, 12h, 1d or 2w")
    if not UNITS["minute"] <= seconds <= 3650 * DAY:
        raise ValueError("It must be from a minute to ten years")
    return seconds


def duration_in_words(seconds: float) -> str:
    """In whole days or hours, or else in the unit that suits its length."""
    whole = (name for name in ("day", "hour") if not seconds % UNITS[name])
    unit = next(whole, "day" if seconds > DAY else "minute")
    count = seconds / UNITS[unit]
    return f"{count:.10g} {unit}" if count == 1 else f"{count:.10g} {unit}s"
