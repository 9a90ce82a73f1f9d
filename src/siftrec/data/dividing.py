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
from siftrec.data.interactions import Indices, Interactions, Mask
from siftrec.data.numbering import Ids
from siftrec.data.options import DataOptions, Strategy
from siftrec.data.sorting import argsort

TRAIN, VALID, TEST = range(3)
# Fewer test users with a history than this make a split along one time line too noisy to use.
ENOUGH_TEST_USERS = 200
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
    """How many units have the review of another, and so go with it."""


def divide(
    events: Interactions, users: Ids, items: Ids, options: DataOptions, has_test: bool = True
) -> Division:
    """`events` are in order of user, item and time. Without a test part, a tenth of each user's
    units validate."""
    strategy: Strategy | None = "global-time" if options.split_at else options.split
    if events.times is None and strategy not in (None, "random"):
        raise SiftrecError(
            f"--split {strategy} needs times. Name their column with --time-col, or use "
            "--split random."
        )
    strategy = "random" if events.times is None else strategy if has_test else "temporal"
    times = None if strategy == "random" else events.times
    units, unit_of, copies = _units(events, times if options.repeats else None)
    starts = np.array(
        sorted(t.replace(tzinfo=t.tzinfo or UTC).timestamp() for t in options.split_at)
    )
    if len(starts):
        homes = period_of(units.times, *starts)
    else:
        order = argsort(_draw_lots(units, users, items, options.split_seed)).astype(np.int32)
        order = order if times is None else _by_time(order, units.times)
        homes, strategy = _homes(units, order, strategy, has_test)
        if copies and has_test and strategy != "global-time":
            homes = _with_spare_units(homes, units, order, np.bincount(unit_of), users)
        starts = np.full(2, np.inf)
    parts = homes[unit_of]
    is_revisit = np.zeros(len(parts), bool)
    if times is not None and units.times is not None:
        is_global = strategy == "global-time"
        firsts = _first_times(units, homes)
        starts = starts if options.split_at or not is_global else firsts.min(1)
        later = np.flatnonzero(times > units.times[unit_of])
        periods = period_of(
            times[later], *(starts if is_global else firsts[:, events.users[later]])
        )
        is_revisit[later] = periods > parts[later]
        parts[later] = np.maximum(parts[later], periods)
    return Division(parts, is_revisit, strategy or "random", starts, copies)


def period_of(times: np.ndarray | None, valid: Any, test: Any) -> Labels:
    assert times is not None
    return np.maximum(times >= valid, np.int8(TEST) * (times >= test)).astype(np.int8)


def _units(events: Interactions, moments: np.ndarray | None) -> tuple[Interactions, Indices, int]:
    """The units, each event's unit, and how many copies were joined to their originals."""
    is_first = ~events.repeats()
    if moments is not None:
        is_first[1:] |= moments[1:] > moments[:-1]
    units = events if is_first.all() else events.take(is_first)
    unit_of = is_first.cumsum(dtype=np.int32) - 1
    if units.texts is None:
        return units, unit_of, 0
    originals = _originals(units)
    is_original = originals == np.arange(len(units))
    places = (is_original.cumsum() - 1)[originals]
    return units.take(is_original), places[unit_of], int((~is_original).sum())


def _originals(units: Interactions) -> Indices:
    """For each unit, the earliest with its review. Shops list one review under each variant of a
    product. Words that several users wrote, such as a shop's stock phrase, are no one's review."""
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


def _draw_lots(rows: Interactions, users: Ids, items: Ids, seed: int) -> NDArray[np.uint64]:
    """A random number for each pair, which depends only on the seed and the text of its ids."""
    salt, *odd = stream(seed, "split").integers(2**64, size=4, dtype=np.uint64) | np.uint64(1)
    lots = users.hashes[rows.users] * salt + items.hashes[rows.items]
    for multiplier in odd:
        lots ^= lots >> np.uint64(32)
        lots *= multiplier
    return lots >> np.uint64(32)


def _by_time(order: np.ndarray, times: Any) -> np.ndarray:
    """The rows in order of time, those with none first. `order` settles ties."""
    ages = times[order]
    ages -= np.nanmin(ages)
    return order[argsort(np.fmax(ages, 0, out=ages))]


def _homes(
    units: Interactions, order: np.ndarray, strategy: Strategy | None, has_test: bool
) -> tuple[Labels, Strategy]:
    """Each unit's part, and the strategy used, which by default depends on the data."""
    if strategy in (None, "global-time"):
        everyone = np.array([len(units)])
        homes = _cut(order, everyone, _tenth(everyone), _tenth(everyone))
        trained, tested = (
            np.bincount(units.users[homes == p], None, units.n_users) for p in (TRAIN, TEST)
        )
        if strategy or np.count_nonzero(trained * tested) >= ENOUGH_TEST_USERS:
            return homes, "global-time"
    tenths = _tenth(units.user_counts)
    held_out = np.minimum(tenths, 1) if strategy == "last" else tenths
    user_by_user = order[argsort(units.users[order].astype(np.int64))]
    homes = _cut(user_by_user, units.user_counts, held_out, held_out * has_test)
    return homes, strategy or "temporal"


def _with_spare_units(
    homes: Labels, units: Interactions, order: np.ndarray, sizes: Indices, users: Ids
) -> Labels:
    """A user whom copies leave with two units spares the later, for validation or for test by lot,
    unless it has most of their events."""
    latest = np.zeros(units.n_users, np.int64)
    latest[units.users[order]] = order
    events = np.bincount(units.users, sizes, units.n_users)
    sparing = (units.user_counts == 2) & (events >= np.maximum(2 * sizes[latest], 3))
    homes[latest[sparing]] = VALID + users.hashes[sparing] % 2
    return homes


def _tenth(counts: Indices) -> Indices:
    """A tenth, rounded. Three rows are enough to spare one for validation and one for test."""
    return np.where(counts >= 3, np.maximum((counts + 5) // 10, 1), 0)


def _cut(order: np.ndarray, counts: Indices, valid: Indices, test: Indices) -> Labels:
    """Each row's part, where `order` is in runs of `counts` rows that end with those held out."""
    sizes = np.column_stack([counts - valid - test, valid, test])
    parts = np.empty(len(order), np.int8)
    parts[order] = np.tile(np.array([TRAIN, VALID, TEST], np.int8), len(counts)).repeat(sizes.flat)
    return parts


def _first_times(units: Interactions, homes: Labels) -> np.ndarray:
    """For validation and for test, the time of each user's first unit there."""
    assert units.times is not None
    firsts = np.full((2, units.n_users), np.inf)
    for first, part in zip(firsts, (VALID, TEST), strict=True):
        np.fmin.at(first, units.users[homes == part], units.times[homes == part])
    return firsts
