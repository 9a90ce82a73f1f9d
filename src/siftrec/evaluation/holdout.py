"""Held-out rows, and where a ranker places them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from siftrec.common.compiled import compiled
from siftrec.common.randomness import stream
from siftrec.data.interactions import Indices, Interactions
from siftrec.data.split import Parts
from siftrec.evaluation.candidates import Shortlist, draw_candidates
from siftrec.evaluation.metrics import Ranks, mean_metrics
from siftrec.scoring.ranking import Lists, Ranker, top_k, top_k_or_popular


@dataclass(frozen=True, eq=False)
class Holdout:
    targets: Interactions
    seen: Interactions
    """Never recommended."""
    popular_in: Interactions | None
    """If given, users with no row here are served its popular items, and not by the model."""
    candidates: Interactions | None = None
    """If given, only these are ranked."""

    @classmethod
    def of_test(cls, parts: Parts, candidates: int | None = None) -> Self:
        """Every test row, the noisy ones too, among all items or so many `candidates`."""
        seen = parts.masked_in_test.resized(parts.test.n_users, parts.train.n_items)
        drawn = draw_candidates(parts.test, seen, candidates) if candidates else None
        return cls(parts.test, seen, parts.train if parts.serves_popular else None, drawn)

    @cached_property
    def users(self) -> Indices:
        return np.flatnonzero(self.targets.user_counts)

    def only_clean(self) -> Self:
        clean = self.targets.clean
        return self if clean is None else replace(self, targets=self.targets.take(clean))

    def sample(self, n_users: int) -> Self:
        """At most `n_users`: always the same ones, and a smaller sample is part of a larger."""
        if n_users >= len(self.users):
            return self
        chosen = stream("user sample").permutation(self.users)[:n_users]
        return replace(self, targets=self.targets.take(np.isin(self.targets.users, chosen)))

    def lists(self, ranker: Ranker, k: int) -> Lists:
        """The top `k` for each of `users`."""
        return self.both_lists(ranker, k)[0]

    def both_lists(self, ranker: Ranker, k: int) -> tuple[Lists, Lists | None]:
        """`lists`; and if those are of candidates, the lists of all items too."""
        if self.candidates is None:
            return self._among_all(ranker, k), None
        shortlist = Shortlist(self.candidates, self.popular_in)
        among_all = self._among_all(shortlist.watching(ranker), k)
        return shortlist.lists(self.users, k), among_all

    def _among_all(self, ranker: Ranker, k: int) -> Lists:
        if self.popular_in is None:
            return top_k(ranker, self.users, self.seen, k)
        return top_k_or_popular(ranker, self.users, self.seen, k, self.popular_in)

    def ranks(self, lists: Indices) -> Ranks:
        """Each target's place in `lists`, a row for each of `users`. A repeat is never a hit."""
        return _find(lists, self.users, self.targets.offsets, self.targets.items)

    def metrics(self, ranker: Ranker, ks: Sequence[int]) -> dict[str, float]:
        return mean_metrics(self.targets.users, self.ranks(self.lists(ranker, max(ks)).items), ks)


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
