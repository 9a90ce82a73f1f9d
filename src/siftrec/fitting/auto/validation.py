"""Scoring candidates on validation users, list by list, so that luck can be told from a gain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from siftrec.data.interactions import Floats, Indices, Interactions, Mask
from siftrec.evaluation.backtest import Backtest
from siftrec.evaluation.metrics import Ranks
from siftrec.evaluation.statistics import Estimate
from siftrec.evaluation.validation import DEPTH, FEWEST_USERS, USERS_ACROSS_MODELS
from siftrec.models.weighting import BySignal, weighting_of
from siftrec.scoring.ranking import Ranker
from siftrec.scoring.scorers import Blend, Scorer
from siftrec.scoring.weighting import Weighting

STEP = 0.5
"""A step of the search must gain so many standard errors."""
CLEAR = 1.65
"""And a gain is clear from so many, which chance gives one time in twenty."""
NEGLIGIBLE = 0.002
SCORES_A_SECOND = 4e6  # of the budget, in one ranking of the validation users
GAIN_POWER = 2  # On five stars, this comes close to graded NDCG's usual gain of 2^stars − 1.
FIRST_SHARE = 0.25
"""A candidate is dropped if it loses by a standard error on this share of the lists."""
DISCOUNTS = np.append(0, 1 / np.log2(np.arange(DEPTH) + 2))

Scorers = Sequence[Scorer]
"""A model as it stands at each cut-off."""


class Scores(NamedTuple):
    """One for each list."""

    plain: np.ndarray
    """NDCG@100, as the test will measure it."""
    graded: np.ndarray
    """The same, with more gain for a target with a stronger signal. The search maximises it."""
    users: Indices

    @property
    def merit(self) -> float:
        return float(self.graded.mean())

    def beats(self, other: "Scores", by: float) -> bool:
        """Whether the gain in merit is more than so many standard errors, and not negligible."""
        gain = self.gain_over(other)
        return gain.mean > max(by * gain.error, NEGLIGIBLE * other.merit)

    def gain_over(self, other: "Scores") -> Estimate:
        return Estimate.of((self.graded - other.graded)[None], self.users)

    def take(self, lists: Mask) -> "Scores":
        return Scores(*(column[lists] for column in self))


@dataclass(frozen=True, eq=False)
class ValidationScorer:
    backtest: Backtest
    grading: Weighting
    threads: int
    lifts: Sequence[Floats] | None = None
    """At each cut-off, the trend that multiplies the scores of a model of taste."""

    @classmethod
    def of(cls, backtest: Backtest, rows: Interactions, budget: float, threads: int) -> Self:
        """Its targets are the clean ones, of as many users as the budget affords.

        `rows` are those of the validation part, among which a signal has its percentile.
        """
        most = min(
            max(int(SCORES_A_SECOND * budget / rows.n_items), 2 * FEWEST_USERS), USERS_ACROSS_MODELS
        )
        backtest = (backtest.only_clean() or backtest).sample(most)
        grading = weighting_of(rows, BySignal(signal_power=GAIN_POWER))
        mean = backtest.of_targets(lambda w: grading.strengths(w.holdout.targets)).mean()
        return cls(backtest, replace(grading, unit=grading.unit / mean), threads)

    @cached_property
    def gains(self) -> np.ndarray:
        return self.backtest.of_targets(lambda w: self.grading.strengths(w.holdout.targets))

    @cached_property
    def ideal(self) -> np.ndarray:
        return DISCOUNTS.cumsum()[np.minimum(np.bincount(self.backtest.owners), DEPTH)]

    def lifted(self, scorers: Scorers) -> Scorers:
        if self.lifts is None or not scorers[0].relates_items:
            return scorers
        return [Blend((s,), (1,), lift) for s, lift in zip(scorers, self.lifts, strict=True)]

    def lists(self, scorers: Scorers) -> Indices:
        rankers = map(Ranker, self.lifted(scorers), (w.rows for w in self.backtest.windows))
        return self.backtest.lists(rankers, DEPTH, self.threads).items

    def race(self, scorers: Scorers, rival: Scores | None) -> tuple[Indices, Scores]:
        """All the lists, or only the first few if those lose to the rival's."""
        if rival is None or len(self.backtest) * FIRST_SHARE < FEWEST_USERS / 2:
            return (lists := self.lists(scorers)), self.of_lists(lists)
        is_first, first, rest = self._heats
        scores = first.of_lists(early := first.lists(scorers))
        if rival.take(is_first).beats(scores, 1):
            return early, scores
        lists = np.empty((len(is_first), early.shape[1]), early.dtype)
        lists[is_first], lists[~is_first] = early, rest.lists(scorers)
        return lists, self.of_lists(lists)

    def of_lists(self, lists: Indices) -> Scores:
        return self.of_ranks(self.backtest.ranks(lists))

    def of_ranks(self, ranks: Ranks) -> Scores:
        hits, owners = DISCOUNTS[ranks], self.backtest.owners
        plain, graded = (np.bincount(owners, hits * g) / self.ideal for g in (1, self.gains))
        return Scores(plain, graded, self.backtest.users)

    @cached_property
    def _heats(self) -> tuple[Mask, Self, Self]:
        users = self.backtest.users
        first = self.backtest.sample(int(FIRST_SHARE * len(users)))
        is_first = np.isin(users, first.users)
        rest = self.backtest.only_users(users[~is_first])
        return is_first, replace(self, backtest=first), replace(self, backtest=rest)
