"""The ways to divide distinct pairs into train, validation and test."""

import numpy as np
from numpy.typing import NDArray

from siftrec.common.errors import SiftrecError
from siftrec.common.randomness import stream
from siftrec.data.interactions import Indices, Interactions, Mask
from siftrec.data.numbering import Ids
from siftrec.data.options import Strategy
from siftrec.data.sorting import argsort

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
    order = _time_line(lots, None if strategy == "random" else rows.times)
    if strategy in (None, "global-time"):
        everyone = np.array([len(rows)])
        parts = _parts(order, everyone, _tenth(everyone))
        tested = np.intersect1d(_users(rows, parts == TRAIN), _users(rows, parts == TEST))
        strategy = strategy or ("global-time" if len(tested) >= ENOUGH_TEST_USERS else "temporal")
    if strategy != "global-time":
        tenths = _tenth(rows.user_counts)
        held_out = np.minimum(tenths, 1) if strategy == "last" else tenths
        parts = _parts(_user_by_user(rows, order), rows.user_counts, held_out)
    return [rows.take(parts == part) for part in (TRAIN, VALID, TEST)], strategy


def carve_validation(train: Interactions, lots: Lots) -> tuple[Interactions, Interactions]:
    """Hold out a tenth of each user's rows: the latest if there are times, else at random."""
    order = _user_by_user(train, _time_line(lots, train.times))
    is_last = _parts(order, train.user_counts, _tenth(train.user_counts)) == TEST
    return train.take(~is_last), train.take(is_last)


def _time_line(lots: Lots, times: np.ndarray | None) -> Indices:
    """The rows in order of time. Lots settle ties, and everything if there are no times."""
    order = argsort(lots)
    return order if times is None else order[argsort(times[order] - times.min())]


def _user_by_user(rows: Interactions, order: Indices) -> Indices:
    """The first user's rows in this order, then the second's, and so on."""
    return order[argsort(rows.users[order])]


def _tenth(counts: Indices) -> Indices:
    """A tenth, rounded. Three rows are enough to spare one for validation and one for test."""
    return np.where(counts >= 3, np.maximum((counts + 5) // 10, 1), 0)


def _parts(order: Indices, counts: Indices, held_out: Indices) -> NDArray[np.int8]:
    """Each row's part, where `order` is cut into runs of `counts` rows.

    The last `held_out` rows of a run test, and as many before them validate.
    """
    sizes = np.column_stack([counts - 2 * held_out, held_out, held_out])
    parts = np.empty(len(order), np.int8)
    parts[order] = np.tile(np.array([TRAIN, VALID, TEST], np.int8), len(counts)).repeat(sizes.flat)
    return parts


def _users(rows: Interactions, chosen: Mask) -> Indices:
    return np.flatnonzero(np.bincount(rows.users[chosen]))
