"""The training and validation rows, which are all that an estimator is given."""

from dataclasses import dataclass
from typing import Self

from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Interactions
from siftrec.data.split import Parts
from siftrec.evaluation.holdout import Holdout
from siftrec.scoring.ranking import Ranker

DEPTH = 100
"""Validation lists are long, because few hits in short ones would make the choice noisy."""
FEWEST_USERS = 1000
USERS_ACROSS_MODELS = 10_000


@dataclass(frozen=True, eq=False)
class Validation:
    train: Interactions
    rows: Interactions
    holdout: Holdout
    is_random: bool = False
    aside: Interactions | None = None
    """As in `Parts`."""

    @staticmethod
    def targets(parts: Parts) -> Interactions:
        """A user who is served popular items scores the same at every epoch, and is left out."""
        rows = parts.valid
        return rows.take(parts.train.has_history(rows.users)) if parts.serves_popular else rows

    @classmethod
    def of(cls, parts: Parts) -> Self:
        ranked = cls.targets(parts)
        if not len(ranked):
            raise SiftrecError(
                "No validation row is a new item for a user with training rows, so nothing can be "
                "chosen on validation data. Try another --split."
            )
        holdout = Holdout(ranked, parts.masked_in_valid)
        return cls(parts.train, parts.valid, holdout, parts.is_random, parts.aside)

    def score(self, ranker: Ranker, threads: int = 1) -> float:
        """NDCG@100 on users who are the same for every model, by which models are compared."""
        holdout = self.holdout.sample(USERS_ACROSS_MODELS)
        return holdout.metrics(ranker, [DEPTH], threads)[f"ndcg@{DEPTH}"]
