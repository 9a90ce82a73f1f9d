"""Drawing items that a user has not interacted with."""

import numpy as np
from numpy.typing import NDArray

from siftrec.common.compiled import compiled
from siftrec.data.interactions import Indices, Interactions


def unseen_items(users: Indices, seen: Interactions, rng: np.random.Generator) -> Indices:
    """One item for each of `users`, uniform over those outside `seen`; −1 if there is none."""
    return _nth_unseen(users, rng.random(len(users)), seen.offsets, seen.items, seen.n_items)


@compiled
def _nth_unseen(
    users: Indices, draws: NDArray[np.float64], offsets: Indices, items: Indices, n_items: int
) -> Indices:
    """Draw among the unseen items directly. Rejection is slow, or endless, for a heavy user."""
    chosen = np.full(len(users), -1)
    for place, user in enumerate(users):
        start, n_seen = offsets[user], offsets[user + 1] - offsets[user]
        if n_seen == n_items:
            continue
        nth = int(draws[place] * (n_items - n_seen))
        # A binary search, without branches, for how many seen items come before the nth unseen one.
        before, span = 0, n_seen
        while span > 0:
            half = span >> 1
            middle = before + half
            is_before = (items[np.uint64(start + middle)] - middle - nth - 1) >> 63
            before, span = before + (is_before & span - half), half
        chosen[place] = nth + before
    return chosen
