"""Drawing items that a user has not interacted with."""

import numpy as np
from numpy.typing import NDArray

from siftrec.common.compiled import compiled
from siftrec.data.interactions import Indices, Interactions


def unseen_items(users: Indices, seen: Interactions, rng: np.random.Generator) -> Indices:
    """Draw an item for each user, uniformly from those outside `seen`, or −1 if there is none."""
    return _nth_unseen(users, rng.random(len(users)), seen.offsets, seen.items, seen.n_items)


@compiled
def _nth_unseen(
    users: Indices, draws: NDArray[np.float64], offsets: Indices, items: Indices, n_items: int
) -> Indices:
    """Draw among the unseen items directly. Rejection is slow, or endless, for a heavy user."""
    chosen, last = np.empty(len(users), np.int64), 0
    while (first := last) < len(users):
        user = users[first]
        while last < len(users) and users[last] == user:
            last += 1
        start, n_seen = offsets[user], offsets[user + 1] - offsets[user]
        places = range(np.uint64(first), np.uint64(last))
        # Binary searches, without branches, for how many seen items come before the nth unseen one.
        # A user's searches go a level at a time, so that none waits for its last read.
        for place in places:
            chosen[place] = 0
        span = n_seen
        while span > 0:
            half = span >> 1
            for place in places:
                nth, middle = int(draws[place] * (n_items - n_seen)), chosen[place] + half
                is_before = (items[np.uint64(start + middle)] - middle - nth - 1) >> 63
                chosen[place] += is_before & span - half
            span = half
        for place in places:
            nth = int(draws[place] * (n_items - n_seen))
            chosen[place] = chosen[place] + nth if n_seen < n_items else -1
    return chosen
