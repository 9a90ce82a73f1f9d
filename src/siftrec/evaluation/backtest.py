"""Held-out rows after one cut-off or several, and where a model's lists place them.

A user who has targets after several cut-offs gets a list at each. Every list counts the same.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from siftrec.data.interactions import Indices, Interactions, Mask
from siftrec.data.merging import merged
from siftrec.data.split import Parts
from siftrec.evaluation.holdout import Holdout, sample_users
from siftrec.evaluation.metrics import Ranks, user_metrics
from siftrec.scoring.ranking import Lists, Ranker


class Window(NamedTuple):
    """The period after one cut-off."""

    holdout: Holdout
    rows: Interactions
    """The positive rows before the cut-off."""
    is_later: bool = False
    """Whether they go beyond the training rows, so that a model has to follow them."""


@dataclass(frozen=True, eq=False)
class Backtest:
    windows: tuple[Window, ...]
    ages_fast: bool = False
    """Whether items age so fast that a model must be solved again at each cut-off."""

    @classmethod
    def of_validation(cls, parts: Parts) -> Self:
        if not parts.rolling:
            return cls((Window(Holdout(parts.valid, parts.masked_in_valid), parts.train),))
        windows = islice(_windows(parts), len(parts.rolling.events) // 2)
        return cls(tuple(windows), parts.rolling.timeline.ages_fast)

    @classmethod
    def of_test(cls, parts: Parts, candidates: int | None = None) -> Self:
        """Every test row, the noisy ones too, among all items or so many `candidates`."""
        if not parts.rolling:
            return cls((Window(Holdout.of_test(parts, candidates), parts.train),))
        windows = islice(_windows(parts), len(parts.rolling.events) // 2, None)
        test = cls(tuple(windows), parts.rolling.timeline.ages_fast)
        return test.with_holdouts(lambda window: window.holdout.among(candidates))

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def users(self) -> Indices:
        """The user of each list."""
        return np.concatenate([window.holdout.users for window in self.windows])

    @cached_property
    def owners(self) -> Indices:
        """The list of each target."""
        sizes = (w.holdout.targets.user_counts[w.holdout.users] for w in self.windows)
        return np.arange(len(self)).repeat(np.concatenate([*sizes]))

    def of_targets(self, column: Callable[[Window], np.ndarray]) -> np.ndarray:
        """Join a value for each target of each window."""
        return np.concatenate([column(window) for window in self.windows])

    def with_holdouts(self, holdout: Callable[[Window], Holdout]) -> Self:
        return replace(self, windows=tuple(w._replace(holdout=holdout(w)) for w in self.windows))

    def only(self, is_kept: Callable[[Window], Mask]) -> Self:
        """With these of each window's targets."""
        return self.with_holdouts(
            lambda w: replace(w.holdout, targets=w.holdout.targets.take(is_kept(w)))
        )

    def only_clean(self) -> Self:
        return self.with_holdouts(lambda window: window.holdout.only_clean())

    def only_histories(self, are_wanted: bool = True) -> Self:
        """The lists of users who have rows before the cut-off, or those of users who have none."""
        return self.only(lambda w: w.rows.has_history(w.holdout.targets.users) == are_wanted)

    def only_users(self, users: Indices) -> Self:
        return self.only(lambda window: np.isin(window.holdout.targets.users, users))

    def sample(self, n_lists: int) -> Self:
        """About so many lists, of whole users."""
        return self if n_lists >= len(self) else self.only_users(sample_users(self.users, n_lists))

    def lists(self, rankers: Iterable[Ranker], k: int, threads: int = 1) -> Lists:
        """The top `k` of all items. There is a ranker for each window."""
        pairs = zip(self.windows, rankers, strict=True)
        return _joined([window.holdout.lists(ranker, k, threads) for window, ranker in pairs])

    def both_lists(
        self, rankers: Iterable[Ranker], k: int, threads: int = 1
    ) -> tuple[Lists, Lists | None]:
        """The lists of the candidates and of all items; or without candidates, only the latter."""
        pairs = zip(self.windows, rankers, strict=True)
        lists, among_all = zip(
            *(w.holdout.both_lists(r, k, threads) for w, r in pairs), strict=True
        )
        return _joined(lists), among_all[0] and _joined(among_all)

    def by_window(self, lists: np.ndarray) -> list[np.ndarray]:
        """Divide an array that has a row for each list."""
        return np.split(lists, np.cumsum([len(w.holdout.users) for w in self.windows])[:-1])

    def ranks(self, lists: Indices) -> Ranks:
        pairs = zip(self.windows, self.by_window(lists), strict=True)
        return np.concatenate([window.holdout.ranks(own) for window, own in pairs])

    def metrics(self, lists: Indices, ks: Sequence[int]) -> dict[str, np.ndarray]:
        """Each metric, for each list."""
        return user_metrics(self.owners, self.ranks(lists), ks)


def _windows(parts: Parts) -> Iterator[Window]:
    assert parts.rolling
    known = merged(parts.train, parts.rejected)
    for period, targets in enumerate(parts.rolling.targets):
        if period:
            known = merged(known, parts.rolling.events[period - 1])
        # Ids that first appear in the test periods have no place in the tables before those.
        known = known.resized(targets.n_users, targets.n_items)
        rows, targets = known.positives() if period else parts.train, targets.positives()
        seen = (known.negatives() if parts.repeats else known).only_pairs()
        holdout = Holdout(targets.take(~targets.within(seen)), seen, barred=rows.popularity == 0)
        yield Window(holdout, rows, is_later=period > 0)


def _joined(lists: Sequence[Lists]) -> Lists:
    return Lists(*map(np.concatenate, zip(*lists, strict=True))) if lists[1:] else lists[0]
