"""Scoring candidates on validation users, user by user, so that luck can be told from a gain."""

from typing import NamedTuple

import numpy as np

from siftrec.data.interactions import Indices, Interactions
from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.metrics import Ranks
from siftrec.evaluation.statistics import Estimate
from siftrec.evaluation.validation import DEPTH, FEWEST_USERS, USERS_ACROSS_MODELS, Validation
from siftrec.models.weighting import BySignal, weighting_of
from siftrec.scoring.ranking import Ranker
from siftrec.scoring.scorers import Scorer

STEP_ALPHA = 0.6
"""A step of the search must gain about half a standard error."""
CHOICE_ALPHA = 0.1
"""A baseline stays unless the gain over it has an interval, at this level, above zero."""
SCORES_A_SECOND = 1.5e6  # of the budget, in one ranking of the validation users
GAIN_POWER = 2  # On five stars, this comes close to graded NDCG's usual gain of 2^stars − 1.


class Scores(NamedTuple):
    """One for each user."""

    plain: np.ndarray
    """NDCG@100, as the test will measure it."""
    graded: np.ndarray
    """The same, with more gain for a target with a stronger signal. The search maximises it."""

    @property
    def merit(self) -> float:
        return float(self.graded.mean())

    def beats(self, other: "Scores", alpha: float) -> bool:
        """Whether the interval of the gain in merit lies above zero."""
        return Estimate.of((self.graded - other.graded)[None]).interval(alpha)[0] > 0


class ValidationScorer:
    """Its targets are the clean ones among these rows, of as many users as the budget affords."""

    def __init__(self, rows: Interactions, data: Validation, budget: float, threads: int) -> None:
        self.train, self.threads, holdout = data.train, threads, Holdout(rows, data.holdout.seen)
        gains = weighting_of(rows, BySignal(signal_power=GAIN_POWER)).strengths(rows)
        most_users = min(
            max(int(SCORES_A_SECOND * budget / data.train.n_items), FEWEST_USERS),
            USERS_ACROSS_MODELS,
        )
        if rows.clean is None or rows.clean.any():
            holdout = holdout.only_clean()
        self.holdout = holdout.sample(most_users)
        self.targets, self.users = self.holdout.targets, self.holdout.users
        gains = gains[rows.within(self.targets)]
        self.gains = gains / gains.mean()
        self.owners = self.users.searchsorted(self.targets.users)
        self.discounts = np.append(0, 1 / np.log2(np.arange(DEPTH) + 2))
        self.ideal = self.discounts.cumsum()[np.minimum(np.bincount(self.owners), DEPTH)]

    def lists(self, scorer: Scorer) -> Indices:
        return self.holdout.lists(Ranker(scorer, self.train), DEPTH, self.threads).items

    def of_lists(self, lists: Indices) -> Scores:
        return self.of_ranks(self.holdout.ranks(lists))

    def of_ranks(self, ranks: Ranks) -> Scores:
        hits = self.discounts[ranks]
        return Scores(*(np.bincount(self.owners, hits * g) / self.ideal for g in (1, self.gains)))
