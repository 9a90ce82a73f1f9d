"""Dividing a log's events into train, validation and test, before any are merged.

What is divided 8:1:1 are the possible targets, here called units: each pair's first event, or under
`--repeats` each moment at which it has one. A later event joins the part whose period it is in.
"""

from datetime import UTC
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from siftrec.common.errors import SiftrecError
from siftrec.common.randomness import stream
from siftrec.data.durations import parse_duration
from siftrec.data.interactions import Indices, Interactions, Mask
from siftrec.data.numbering import Ids
from siftrec.data.options import DataOptions, Strategy
from siftrec.data.rolling import ENOUGH_TEST_USERS, Preference, Timeline, plan_timeline
from siftrec.data.sorting import argsort

TRAIN, VALID, TEST = range(3)
SHORTEST_REVIEW = 20

Labels = NDArray[np.int8]


class Division(NamedTuple):
    parts: Labels
    """Each event's part."""
    is_revisit: Mask
    """Whether the event's unit is in an earlier part."""
    strategy: Strategy
    starts: np.ndarray
    """When validation and test start, if that is the same for everyone. Otherwise infinite."""
    copies: int
    """How many units copy the review of another unit, and so are put in its part."""
    timeline: Timeline | None
    """The cut-offs of a rolling split."""
    unit_periods: Labels | None
    """For each event of a rolling split, how many cut-offs come before its unit."""


def divide(
    events: Interactions,
    users: Ids,
    items: Ids,
    options: DataOptions,
    preference: Preference,
    has_test: bool = True,
) -> Division:
    """Assign a part to each of `events`, which are sorted by user, item and time. Without a test
    part, a tenth of each user's units go to validation."""
    strategy: Strategy | None = (
        "global-time" if options.split_at else "rolling" if options.horizon else options.split
    )
    if events.times is None and strategy not in (None, "random"):
        asked = "--horizon" if options.horizon else f"--split {strategy}"
        raise SiftrecError(
            f"{asked} needs times. Name their column with --time-col, or use --split random."
        )
    strategy = "random" if events.times is None else strategy if has_test else "temporal"
    times = None if strategy == "random" else events.times
    units, unit_of, copies = _find_units(events, times if options.repeats else None)
    starts = np.array(
        sorted(t.replace(tzinfo=t.tzinfo or UTC).timestamp() for t in options.split_at)
    )
    timeline = unit_periods = None
    if strategy in (None, "rolling"):
        horizon = options.horizon and parse_duration(options.horizon)
        timeline = plan_timeline(units, horizon, preference, is_required=bool(strategy))
    if timeline:
        strategy, starts = "rolling", timeline.starts
        unit_periods = period_of(units.times, *timeline.cutoffs)[unit_of]
    if len(starts):
        unit_parts = period_of(units.times, *starts)
    else:
        order = argsort(_hash_pairs(units, users, items, options.split_seed)).astype(np.int32)
        order = order if times is None else _sort_by_time(order, units.times)
        unit_parts, strategy = _assign_parts(units, order, strategy, has_test)
        if copies and has_test and strategy != "global-time":
            unit_parts = _hold_out_spares(unit_parts, units, order, np.bincount(unit_of), users)
        starts = np.full(2, np.inf)
    parts = unit_parts[unit_of]
    is_revisit = np.zeros(len(parts), bool)
    if times is not None and units.times is not None:
        is_global = strategy in ("global-time", "rolling")
        firsts = _first_times(units, unit_parts)
        starts = starts if options.split_at or timeline or not is_global else firsts.min(1)
        later = np.flatnonzero(times > units.times[unit_of])
        periods = period_of(
            times[later], *(starts if is_global else firsts[:, events.users[later]])
        )
        is_revisit[later] = periods > parts[later]
        parts[later] = np.maximum(parts[later], periods)
    return Division(parts, is_revisit, strategy or "random", starts, copies, timeline, unit_periods)


def period_of(times: np.ndarray | None, *starts: Any) -> Labels:
    """Return the number of the last start that each time has reached, from 1."""
    assert times is not None
    periods = np.zeros(len(times), np.int8)
    for number, start in enumerate(starts, 1):
        periods[times >= start] = number
    return periods


def _find_units(
    events: Interactions, moments: np.ndarray | None
) -> tuple[Interactions, Indices, int]:
    """Return the units, each event's unit, and how many copied reviews joined their originals."""
    is_first = ~events.repeats()
    if moments is not None:
        is_first[1:] |= moments[1:] > moments[:-1]
    units = events if is_first.all() else events.take(is_first)
    unit_of = is_first.cumsum(dtype=np.int32) - 1
    if units.texts is None:
        return units, unit_of, 0
    originals = _find_originals(units)
    is_original = originals == np.arange(len(units))
    places = (is_original.cumsum() - 1)[originals]
    return units.take(is_original), places[unit_of], int((~is_original).sum())


def _find_originals(units: Interactions) -> Indices:
    """Find each unit's earliest unit with the same review. Shops copy a review to each variant
    of a product. Text that several users wrote, such as a stock phrase, is not a copy."""
    assert units.texts is not None
    numbers: dict[Any, int] = {"": 0}
    moments = repeat(None) if units.times is None else units.times
    # A few words can come again by chance, and so are a copy only at the same moment.
    keys = (
        text if len(text) >= SHORTEST_REVIEW else (text, moment) if text and moment else ""
        for text, moment in zip(units.texts, moments, strict=False)
    )
    reviews = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    order = np.lexsort([*([] if units.times is None else [units.times]), reviews])
    earliest = np.zeros(len(numbers), np.int64)
    earliest[reviews[order[::-1]]] = order[::-1]
    is_shared = np.bincount(reviews, units.users != units.users[earliest[reviews]]) > 0
    return np.where((reviews == 0) | is_shared[reviews], np.arange(len(units)), earliest[reviews])


def _hash_pairs(rows: Interactions, users: Ids, items: Ids, seed: int) -> NDArray[np.uint64]:
    """Give each pair a random number that depends only on the seed and the text of its ids."""
    salt, *odd = stream(seed, "split").integers(2**64, size=4, dtype=np.uint64) | np.uint64(1)
    keys = users.hashes[rows.users] * salt + items.hashes[rows.items]
    for multiplier in odd:
        keys ^= keys >> np.uint64(32)
        keys *= multiplier
    return keys >> np.uint64(32)


def _sort_by_time(order: np.ndarray, times: Any) -> np.ndarray:
    """Sort the rows by time, with undated ones first. `order` breaks ties."""
    ages = times[order]
    ages -= np.nanmin(ages)
    return order[argsort(np.fmax(ages, 0, out=ages))]


def _assign_parts(
    units: Interactions, order: np.ndarray, strategy: Strategy | None, has_test: bool
) -> tuple[Labels, Strategy]:
    """Return each unit's part, and the strategy used, which by default depends on the data."""
    if strategy in (None, "global-time"):
        everyone = np.array([len(units)])
        unit_parts = _cut(order, everyone, _tenth(everyone), _tenth(everyone))
        trained, tested = (
            np.bincount(units.users[unit_parts == p], None, units.n_users) for p in (TRAIN, TEST)
        )
        if strategy or np.count_nonzero(trained * tested) >= ENOUGH_TEST_USERS:
            return unit_parts, "global-time"
    tenths = _tenth(units.user_counts)
    held_out = np.minimum(tenths, 1) if strategy == "last" else tenths
    user_by_user = order[argsort(units.users[order].astype(np.int64))]
    unit_parts = _cut(user_by_user, units.user_counts, held_out, held_out * has_test)
    return unit_parts, strategy or "temporal"


def _hold_out_spares(
    unit_parts: Labels, units: Interactions, order: np.ndarray, sizes: Indices, users: Ids
) -> Labels:
    """If copied reviews leave a user with only two units, hold out the later one for validation or
    test at random, unless it has most of the user's events."""
    latest = np.zeros(units.n_users, np.int64)
    latest[units.users[order]] = order
    events = np.bincount(units.users, sizes, units.n_users)
    sparing = (units.user_counts == 2) & (events >= np.maximum(2 * sizes[latest], 3))
    unit_parts[latest[sparing]] = VALID + users.hashes[sparing] % 2
    return unit_parts


def _tenth(counts: Indices) -> Indices:
    """Return a rounded tenth, but at least 1 from three rows up, which is one for each part."""
    return np.where(counts >= 3, np.maximum((counts + 5) // 10, 1), 0)


def _cut(order: np.ndarray, counts: Indices, valid: Indices, test: Indices) -> Labels:
    """Label each row with its part. `order` has groups of `counts` rows, held-out ones last."""
    sizes = np.column_stack([counts - valid - test, valid, test])
    parts = np.empty(len(order), np.int8)
    parts[order] = np.tile(np.array([TRAIN, VALID, TEST], np.int8), len(counts)).repeat(sizes.flat)
    return parts


def _first_times(units: Interactions, unit_parts: Labels) -> np.ndarray:
    """Return the time of each user's first unit in validation, and in test."""
    assert units.times is not None
    firsts = np.full((2, units.n_users), np.inf)
    for first, part in zip(firsts, (VALID, TEST), strict=True):
        np.fmin.at(first, units.users[unit_parts == part], units.times[unit_parts == part])
    return firsts
