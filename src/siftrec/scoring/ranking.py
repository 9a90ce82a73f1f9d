"""Each user's best unseen items, found a cache-sized block of users at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from siftrec.common.errors import SiftrecError
from siftrec.common.lanes import Floats
from siftrec.data.interactions import Indices, Interactions, Mask
from siftrec.scoring.best import fill_best

Ranker = Callable[[Tensor], Tensor]
"""From user numbers, on the CPU, to their scores for every item. −∞ rules an item out."""

CPU_BLOCK = 2**21
GPU_BLOCK = 2**26
FEWEST_USERS = 32  # A matrix product with fewer rows than this waits on memory.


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
        if scores.shape != (wanted := (len(users[block]), seen.n_items)):
            raise SiftrecError(
                f"The model's ranker gave scores of shape {tuple(scores.shape)}. "
                f"It must give users × items: here {wanted}."
            )
        fill_best(lists.items[block], lists.scores[block], scores, users[block], seen)
        budget = CPU_BLOCK if scores.is_cpu else GPU_BLOCK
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
    return same_for_all(torch.from_numpy(train.popularity).float())


def same_for_all(scores: Tensor) -> Ranker:
    return lambda users: scores.expand(len(users), -1)
