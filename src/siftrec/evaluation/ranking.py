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
PREVIEW = 400  # times k: the scores from which a first floor is found

Floats = NDArray[np.float32]


class Lists(NamedTuple):
    """Users × k, best first. Where a user runs out of items, the item is −1."""

    items: Indices
    scores: Floats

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
    return (users < train.n_users) & (train.user_counts.take(users, mode="clip") > 0)


def top_k_or_popular(
    ranker: Ranker, users: Indices, seen: Interactions, k: int, train: Interactions
) -> Lists:
    """As `top_k`, but a user with no row in `train` gets its most popular items."""
    lists = Lists.empty(len(users), min(k, seen.n_items))
    known = has_history(users, train)
    for group, source in ((known, ranker), (~known, by_popularity(train))):
        lists.items[group], lists.scores[group] = top_k(source, users[group], seen, k)
    return lists


def by_popularity(train: Interactions) -> Ranker:
    return same_for_all(torch.from_numpy(train.item_counts).float())


def same_for_all(scores: Tensor) -> Ranker:
    return lambda users: scores.expand(len(users), -1)


@compiled
def _select(
    scores: Floats,
    users: Indices,
    seen_offsets: Indices,
    seen_items: Indices,
    best_items: Indices,
    best_scores: Floats,
) -> None:
    """Fill in each row's best. Indices are unsigned where it matters, to spare a sign test."""
    n_items, k = scores.shape[1], best_items.shape[1]
    unseen = np.full(n_items + RUN, -np.inf, np.float32)
    maxima, risers = np.empty(2 * k + -2 * k % 16, np.float32), np.empty(RUN, np.uint64)
    for row, user in enumerate(users):
        for item in range(n_items):
            unseen[item] = scores[row, item]
        for place in range(seen_offsets[user], seen_offsets[user + 1]):
            unseen[seen_items[place]] = -np.inf
        filled, floor = 0, _below_kth(unseen, min(n_items, PREVIEW * k), k, maxima)
        for start in range(0, n_items, RUN):
            # Most runs hold nothing above the floor, and this count vectorises.
            count = np.int32(0)
            for offset in range(RUN):
                count += unseen[np.uint64(start + offset)] > floor
            if count == 0:
                continue
            count = np.int32(0)
            for offset in range(RUN):
                risers[np.uint64(count)] = start + offset
                count += unseen[np.uint64(start + offset)] > floor
            for riser in range(count):
                item, score = risers[riser], unseen[risers[riser]]
                if score > floor:
                    hole, one = np.uint64(filled), np.uint64(1)
                    while hole > 0 and best_scores[row, hole - one] < score:
                        best_scores[row, hole] = best_scores[row, hole - one]
                        best_items[row, hole] = best_items[row, hole - one]
                        hole -= one
                    best_scores[row, hole], best_items[row, hole] = score, item
                    filled, floor = min(filled + 1, k - 1), max(floor, best_scores[row, k - 1])


@compiled
def _below_kth(scores: Floats, n_scores: int, k: int, maxima: Floats) -> np.float32:
    """A value below the kth largest score: a little under the kth largest of groups' maxima."""
    lanes = len(maxima)
    for lane in range(lanes):
        maxima[lane] = -np.inf
    for start in range(0, n_scores - lanes + 1, lanes):
        for lane in range(lanes):
            score = scores[np.uint64(start + lane)]
            maxima[lane] = score if score > maxima[lane] else maxima[lane]
    floor = np.float32(-np.inf)
    for lane in range(lanes):
        if maxima[lane] > floor:
            as_large = np.int32(0)
            for other in range(lanes):
                as_large += maxima[other] >= maxima[lane]
            floor = maxima[lane] if as_large >= k else floor
    floor = min(floor, np.float32(1e38))
    return floor - abs(floor) * np.float32(1e-6) - np.float32(1e-30)


def _select_on_device(
    scores: Tensor,
    users: Indices,
    seen: Interactions,
    best_items: Indices,
    best_scores: Floats,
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
