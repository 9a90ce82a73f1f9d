"""Scoring candidates on validation users, user by user, so that luck can be told from a gain."""

from typing import NamedTuple

import numpy as np

from siftrec.data.interactions import Indices, Interactions
from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.metrics import Ranks
from siftrec.evaluation.statistics import Estimate
from siftrec.learned.training.validation import DEPTH
from siftrec.models.weighting import by_signal
from siftrec.scoring.ranking import Ranker

STEP_ALPHA = 0.6
"""A step of the search must gain about half a standard error."""
CHOICE_ALPHA = 0.1
"""A yardstick stays unless the gain over it has an interval, at this level, above zero."""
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


class Judge:
    """Its targets are the clean rows of at most `most_users`."""

    def __init__(self, rows: Interactions, masked: Interactions, most_users: int) -> None:
        gains, holdout = by_signal(rows, GAIN_POWER), Holdout(rows, masked, None)
        gains = gains if rows.weights is None else gains * rows.weights
        if rows.clean is None or rows.clean.any():
            holdout = holdout.only_clean()
        self.holdout = holdout.sample(most_users)
        self.targets, self.users = self.holdout.targets, self.holdout.users
        gains = gains[rows.within(self.targets)]
        self.gains = gains / gains.mean()
        self.owners = self.users.searchsorted(self.targets.users)
        self.discounts = np.append(0, 1 / np.log2(np.arange(DEPTH) + 2))
        self.ideal = self.discounts.cumsum()[np.minimum(np.bincount(self.owners), DEPTH)]

    def lists(self, ranker: Ranker) -> Indices:
        return self.holdout.lists(ranker, DEPTH).items

    def of_lists(self, lists: Indices) -> Scores:
        return self.of_ranks(self.holdout.ranks(lists))

    def of_ranks(self, ranks: Ranks) -> Scores:
        hits = self.discounts[ranks]
        return Scores(*(np.bincount(self.owners, hits * g) / self.ideal for g in (1, self.gains)))
