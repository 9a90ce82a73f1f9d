"""Held-out rows, and where a ranker places them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from siftrec.common.compiled import compiled
from siftrec.common.randomness import stream
from siftrec.data.interactions import Indices, Interactions, Mask
from siftrec.data.split import Parts
from siftrec.evaluation.candidates import Shortlist, draw_candidates
from siftrec.evaluation.metrics import Ranks, mean_metrics
from siftrec.scoring.query import Query
from siftrec.scoring.ranking import Fallback, Lists, Ranker


@dataclass(frozen=True, eq=False)
class Holdout:
    targets: Interactions
    seen: Interactions
    """Never recommended."""
    candidates: Interactions | None = None
    """If given, only these are ranked."""
    barred: Mask | None = None
    """The items that nobody has had yet, in a rolling split."""

    @classmethod
    def of_test(cls, parts: Parts, candidates: int | None = None) -> Self:
        """Every test row, the noisy ones too, among all items or so many `candidates`."""
        seen = parts.masked_in_test.resized(parts.test.n_users, parts.train.n_items)
        return cls(parts.test, seen).among(candidates)

    def among(self, candidates: int | None) -> Self:
        """With so many candidates for each user, or with all items."""
        drawn = draw_candidates(self.targets, self.seen, candidates) if candidates else None
        return replace(self, candidates=drawn)

    @cached_property
    def users(self) -> Indices:
        return np.flatnonzero(self.targets.user_counts)

    def only_clean(self) -> Self:
        clean = self.targets.clean
        return self if clean is None else replace(self, targets=self.targets.take(clean))

    def sample(self, n_users: int) -> Self:
        if n_users >= len(self.users):
            return self
        chosen = sample_users(self.users, n_users)
        return replace(self, targets=self.targets.take(np.isin(self.targets.users, chosen)))

    def lists(self, ranker: Ranker, k: int, threads: int = 1) -> Lists:
        """The top `k` of all items, for each of `users`."""
        return ranker.lists(self.query(ranker), k, threads)

    def both_lists(self, ranker: Ranker, k: int, threads: int = 1) -> tuple[Lists, Lists | None]:
        """The lists of the candidates and of all items; or without candidates, only the latter."""
        if self.candidates is None:
            return self.lists(ranker, k, threads), None
        shortlist = Shortlist(self.candidates)
        among_all = ranker.lists(self.query(ranker), k, threads, shortlist.record)
        return shortlist.lists(self.users, k), among_all

    def query(self, ranker: Ranker) -> Query:
        return Query(self.users, ranker.rows, self.seen, self.barred)

    def ranks(self, lists: Indices) -> Ranks:
        """Each target's place in `lists`, a row for each of `users`. A repeat is never a hit."""
        return _find(lists, self.users, self.targets.offsets, self.targets.items)

    def metrics(self, ranker: Ranker, ks: Sequence[int]) -> dict[str, float]:
        ranks = self.ranks(self.lists(ranker, max(ks)).items)
        return mean_metrics(self.targets.users, ranks, ks)

    def popularity_metrics(self, train: Interactions, ks: Sequence[int]) -> dict[str, float]:
        return self.metrics(Ranker(Fallback.of(train).popular, train), ks)


def sample_users(users: Indices, n_lists: int) -> Indices:
    """Enough users for so many lists, given the user of each list.

    They are always the same ones, and a smaller sample is part of a larger.
    """
    shuffled = stream("user sample").permutation(np.unique(users))
    return shuffled[: np.bincount(users)[shuffled].cumsum().searchsorted(n_lists) + 1]


@compiled
def _find(lists: Indices, users: Indices, offsets: Indices, items: Indices) -> Ranks:
    ranks = np.zeros(len(items), np.int32)
    for row, user in enumerate(users):
        for target in range(offsets[user], offsets[user + 1]):
            if target > offsets[user] and items[target] == items[target - 1]:
                continue
            for place in range(lists.shape[1]):
                if lists[row, place] == items[target]:
                    ranks[target] = place + 1
                    break
    return ranks
