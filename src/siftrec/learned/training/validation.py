"""What a rule may know about an epoch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from torch import Tensor

from siftrec.common.errors import SiftrecError
from siftrec.common.randomness import stream
from siftrec.data.interactions import Interactions
from siftrec.data.split import Parts
from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.metrics import Ranks, mean_metrics
from siftrec.learned.batches import Batch, with_negatives
from siftrec.learned.losses import measured_losses
from siftrec.learned.method import Method
from siftrec.learned.model import Learned
from siftrec.scoring.ranking import Ranker, has_history

DEPTH = 100
"""Validation lists are long, because few hits in short ones would make the choice noisy."""
FEWEST_USERS = 1000
USERS_ACROSS_MODELS = 10_000


def affordable_users(model: Learned) -> int:
    """How many users can be ranked at every epoch without the ranking dominating the run."""
    return max(FEWEST_USERS, model.scores_per_row * len(model.history) // model.history.n_items)


@dataclass(frozen=True, eq=False)
class Validation:
    """Training and validation rows: all that training is given."""

    train: Interactions
    rows: Interactions
    holdout: Holdout
    is_random: bool = False
    repeats: bool = False
    aside: Interactions | None = None
    """As in `Parts`."""

    @staticmethod
    def targets(parts: Parts) -> Interactions:
        """A user who is served popular items scores the same at every epoch, and is left out."""
        rows = parts.valid
        return rows.take(has_history(rows.users, parts.train)) if parts.serves_popular else rows

    @classmethod
    def of(cls, parts: Parts) -> Self:
        ranked = cls.targets(parts)
        if not len(ranked):
            raise SiftrecError(
                "No validation row is a new item for a user with training rows, so nothing can be "
                "chosen on validation data. Try another --split."
            )
        holdout = Holdout(ranked, parts.masked_in_valid, None)
        return cls(parts.train, parts.valid, holdout, parts.is_random, parts.repeats, parts.aside)

    def samples(self, pairwise: bool) -> Batch:
        """The rows, each with a negative that is the same in every epoch and run."""
        known = self.train.only_pairs().union(self.rows)
        samples = with_negatives(self.rows, known, stream("validation negatives"), pairwise)
        if not samples.size:
            raise SiftrecError("Every validation user has every item, so no loss can be computed.")
        return samples

    def score(self, ranker: Ranker) -> float:
        """NDCG@100 on users who are the same for every model, by which models are compared."""
        return self.holdout.sample(USERS_ACROSS_MODELS).metrics(ranker, [DEPTH])[f"ndcg@{DEPTH}"]


class Examiner:
    """The validation data as one run uses it, prepared once."""

    def __init__(self, validation: Validation, method: Method) -> None:
        self.validation, self.method, self.model = validation, method, method.run.model
        self.holdout = validation.holdout.sample(affordable_users(self.model))

    @cached_property
    def samples(self) -> Batch:
        return self.validation.samples(self.model.config.loss == "pairwise").to(self.model.device)


@dataclass(eq=False)
class Evidence:
    """Validation results for the current weights. Each is computed only if a rule asks for it."""

    examiner: Examiner
    epoch: float

    @property
    def method(self) -> Method:
        return self.examiner.method

    @property
    def labels(self) -> Tensor:
        return self.examiner.samples.labels

    @cached_property
    def losses(self) -> Tensor:
        return measured_losses(self.examiner.model, self.examiner.samples)

    @cached_property
    def ranker(self) -> Ranker:
        return self.examiner.model.ranker()

    @cached_property
    def ranks(self) -> Ranks:
        holdout = self.examiner.holdout
        return holdout.ranks(holdout.lists(self.ranker, DEPTH).items)

    def metric(self, name: str, k: int = DEPTH, clean_only: bool = False) -> float:
        targets = self.examiner.holdout.targets
        rows = targets.clean if clean_only else slice(None)
        return mean_metrics(targets.users[rows], self.ranks[rows], [k])[f"{name}@{k}"]
