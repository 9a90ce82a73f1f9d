"""Merge the parts of a split again, in order to train on them all."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from siftrec.data.interactions import REVIEW_FIELDS, ROW_FIELDS, Interactions, Stance, Visits
from siftrec.data.mentions import cells


def merged(train: Interactions, *later: Interactions | None, periods: bool = False) -> Interactions:
    """Return every pair, with all the columns of `train`, filled in where another part lacks one.

    With `periods`, a row's time is the number of its part.
    """
    parts = [train, *(part for part in later if part is not None)]
    if periods:
        parts = [
            replace(part, times=np.full(len(part), float(n)), last_times=None)
            for n, part in enumerate(parts)
        ]
    rows = parts[0]
    defaults = {
        "signal": np.float32("nan"),
        "times": None if rows.times is None else rows.times.min(initial=np.inf),
        "clean": True,
        "types": np.uint16(0),
        "weights": np.float32(1),
        "stances": np.int8(Stance.CHOSEN),
        "texts": "",
        "mentions": (),
    }
    others = []
    for part in filter(len, parts[1:]):
        filled: dict[str, Any] = {
            name: (cells([value]) if name in REVIEW_FIELDS else np.array([value])).repeat(len(part))
            for name, value in defaults.items()
            if getattr(part, name) is None and getattr(rows, name) is not None
        }
        others.append(replace(part, **filled))
    rows = _with_rows(rows, reduce(Interactions.union, others)) if others else rows
    if not (visits := [part.anonymous for part in parts if part.anonymous]):
        return rows
    items, times = zip(*visits, strict=True)
    is_timed = all(column is not None for column in times)
    joined = Visits(np.concatenate(items), np.concatenate(times) if is_timed else None)
    undone = [part.undone for part in parts[1:] if part.undone is not None]
    return replace(rows, anonymous=joined.without(np.sum(undone, 0)) if undone else joined)


def _with_rows(rows: Interactions, others: Interactions) -> Interactions:
    """The same as `union`, for rows that are sorted and distinct, with one copy and no sort."""
    pairs = rows.pairs
    starts, stops = (pairs.searchsorted(others.pairs, side) for side in ("left", "right"))
    shared = rows.take(np.unique(starts[starts < stops]))
    changed = shared.union(others)
    places, is_new = pairs.searchsorted(changed.pairs), ~changed.within(shared)
    del pairs
    columns: dict[str, Any] = {}
    for name in ROW_FIELDS:
        if (values := getattr(changed, name)) is not None:
            old = getattr(
                rows, {"counts": "event_counts", "last_times": "latest_times"}.get(name, name)
            )
            columns[name] = column = np.insert(old, places[is_new], values[is_new])
            column[places + is_new.cumsum() - is_new] = values
    return replace(changed, **columns)
