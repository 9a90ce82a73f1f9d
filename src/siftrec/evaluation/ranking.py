"""Each user's best unseen items, found a cache-sized block of users at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from siftrec.common.compiled import compiled
from siftrec.data.interactions import Indices, Interactions, Mask

Ranker = Callable[[Tensor], Tensor]
"""From user numbers, on the CPU, to their scores for every item. −∞ rules an item out."""

CPU_BLOCK = 2**21
GPU_BLOCK = 2**26
FEWEST_USERS = 32  # A matrix product with fewer rows than this waits on memory.
RUN = 32


class Lists(NamedTuple):
    """Users × k, best first. Where a user runs out of items, the item is −1."""

    items: Indices
    scores: NDArray[np.float32]

    @classmethod
    def empty(cls, n_users: int, k: int) -> "Lists":
        return cls(np.full((n_users, k), -1), np.full((n_users, k), -np.inf, np.float32))


@torch.no_grad()
def top_k(ranker: Ranker, users: Indices, seen: Interactions, k: int) -> Lists:
    """The `k` best items outside `seen`. Of two equal scores, the lower item number wins."""
    lists = Lists.empty(len(users), min(k, seen.n_items))
    start, budget = 0, CPU_BLOCK
    while start < len(users):
        block = slice(start, start + max(FEWEST_USERS, budget // seen.n_items))
        scores = ranker(torch.from_numpy(users[block])).float()
        best = lists.items[block], lists.scores[block]
        if scores.is_cpu:
            _select(scores.contiguous().numpy(), users[block], seen.offsets, seen.items, *best)
        else:
            _select_on_device(scores, users[block], seen, *best)
            budget = GPU_BLOCK
        start = block.stop
    return lists


def has_history(users: Indices, train: Interactions) -> Mask:
    return np.append(train.user_counts, 0)[np.minimum(users, train.n_users)] > 0


def top_k_or_popular(
    ranker: Ranker, users: Indices, seen: Interactions, k: int, train: Interactions
) -> Lists:
    """As `top_k`, but a user with no row in `train` gets its most popular items."""
    lists = Lists.empty(len(users), min(k, seen.n_items))
    known = has_history(users, train)
    popular = same_for_all(torch.from_numpy(train.item_counts).float())
    for group, source in ((known, ranker), (~known, popular)):
        lists.items[group], lists.scores[group] = top_k(source, users[group], seen, k)
    return lists


def same_for_all(scores: Tensor) -> Ranker:
    return lambda users: scores.expand(len(users), -1)


@compiled
def _select(
    scores: NDArray[np.float32],
    users: Indices,
    seen_offsets: Indices,
    seen_items: Indices,
    best_items: Indices,
    best_scores: NDArray[np.float32],
) -> None:
    n_items, last = scores.shape[1], best_items.shape[1] - 1
    seen_by = np.full(n_items, -1, np.int32)
    for row, user in enumerate(users):
        for place in range(seen_offsets[user], seen_offsets[user + 1]):
            seen_by[seen_items[place]] = row
        filled, floor = 0, best_scores[row, last]
        for start in range(0, n_items, RUN):
            # Most runs hold nothing above the floor, and this test of a whole run vectorises.
            if start + RUN <= n_items:
                promising = False
                for offset in range(RUN):
                    promising |= scores[row, np.uint64(start + offset)] > floor
                if not promising:
                    continue
            for item in range(start, min(start + RUN, n_items)):
                score = scores[row, np.uint64(item)]
                if score > floor and seen_by[item] != row:
                    place = filled
                    while place > 0 and best_scores[row, np.uint64(place - 1)] < score:
                        above, here = np.uint64(place - 1), np.uint64(place)
                        best_scores[row, here] = best_scores[row, above]
                        best_items[row, here] = best_items[row, above]
                        place -= 1
                    best_scores[row, place], best_items[row, place] = score, item
                    filled, floor = min(filled + 1, last), best_scores[row, last]


def _select_on_device(
    scores: Tensor,
    users: Indices,
    seen: Interactions,
    best_items: Indices,
    best_scores: NDArray[np.float32],
) -> None:
    scores = (scores + 0.0).nan_to_num_(-torch.inf, torch.inf, -torch.inf)  # + 0.0 makes −0.0 zero.
    scores[tuple(torch.as_tensor(axis) for axis in seen.matrix[users].nonzero())] = -torch.inf
    # `topk` breaks ties as it likes, so pack each score and item into one integer that has none.
    bits = scores.view(torch.int32)
    ordered = (bits ^ (bits >> 31 & 0x7FFFFFFF)).long() << 32
    items = (ordered - torch.arange(seen.n_items, device=scores.device)).topk(best_items.shape[1])[
        1
    ]
    best_scores[:] = scores.gather(1, items).cpu().numpy()
    best_items[:] = np.where(best_scores > -np.inf, items.cpu().numpy(), -1)
