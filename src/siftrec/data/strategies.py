"""The ways to divide distinct pairs into train, validation and test."""

import numpy as np
from numpy.typing import NDArray

from siftrec.common.errors import SiftrecError
from siftrec.common.randomness import stream
from siftrec.data.interactions import Indices, Interactions
from siftrec.data.numbering import Ids
from siftrec.data.options import Strategy
from siftrec.data.sorting import argsort, inverse

TRAIN, VALID, TEST = range(3)
# Fewer test users with a history than this make a split along one time line too noisy to use.
ENOUGH_TEST_USERS = 200

Lots = NDArray[np.uint64]


def draw_lots(rows: Interactions, users: Ids, items: Ids, seed: int) -> Lots:
    """A random number for each pair, which depends only on the seed and the text of its ids."""
    salt, *odd = stream(seed, "split").integers(2**64, size=4, dtype=np.uint64) | np.uint64(1)
    lots = users.hashes[rows.users] * salt + items.hashes[rows.items]
    for multiplier in odd:
        lots ^= lots >> np.uint64(32)
        lots *= multiplier
    return lots >> np.uint64(32)


def divide(
    rows: Interactions, lots: Lots, strategy: Strategy | None
) -> tuple[list[Interactions], Strategy]:
    """The three parts, and the strategy used, which by default depends on the data."""
    if rows.times is None and strategy not in (None, "random"):
        raise SiftrecError(
            f"--split {strategy} needs times. Name their column with --time-col, or use "
            "--split random."
        )
    strategy = strategy or ("random" if rows.times is None else None)
    ranks = _ranks(lots, None if strategy == "random" else rows.times)
    if strategy in (None, "global-time"):
        parts = _parts(len(rows) - 1 - ranks, _tenth(len(rows)))
        tested = np.intersect1d(_users(rows, parts == TRAIN), _users(rows, parts == TEST))
        strategy = strategy or ("global-time" if len(tested) >= ENOUGH_TEST_USERS else "temporal")
    if strategy != "global-time":
        sizes = _tenth(rows.user_counts)
        sizes = (np.minimum(sizes, 1) if strategy == "last" else sizes)[rows.users]
        parts = _parts(_later_rows_of_user(rows, ranks), sizes)
    return [rows.take(parts == part) for part in (TRAIN, VALID, TEST)], strategy


def carve_validation(train: Interactions, lots: Lots) -> tuple[Interactions, Interactions]:
    """Hold out a tenth of each user's rows: the latest if there are times, else at random."""
    later = _later_rows_of_user(train, _ranks(lots, train.times))
    held_out = later < _tenth(train.user_counts)[train.users]
    return train.take(~held_out), train.take(held_out)


def _ranks(lots: Lots, times: np.ndarray | None) -> Indices:
    """Each row's place on the time line. Lots settle ties, and everything if there are no times."""
    order = argsort(lots)
    return inverse(order if times is None else order[argsort(times[order] - times.min())])


def _later_rows_of_user(rows: Interactions, ranks: Indices) -> Indices:
    return rows.offsets[rows.users + 1] - 1 - inverse(argsort(rows.users * len(rows) + ranks))


def _tenth(count: int | Indices) -> Indices:
    """A tenth, rounded. Three rows are enough to spare one for validation and one for test."""
    return np.where(count >= 3, np.maximum((count + 5) // 10, 1), 0)


def _parts(later_rows: Indices, size: Indices) -> NDArray[np.int8]:
    """The last `size` rows test, and as many before them validate."""
    return (later_rows < 2 * size).astype(np.int8) + (later_rows < size)


def _users(rows: Interactions, chosen: np.ndarray) -> Indices:
    return np.flatnonzero(np.bincount(rows.users[chosen]))
