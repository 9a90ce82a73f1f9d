"""The validation results that a rule may use to judge an epoch."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from siftrec.common.errors import SiftrecError
from siftrec.common.randomness import stream
from siftrec.evaluation.metrics import Ranks, mean_metrics
from siftrec.evaluation.validation import DEPTH, FEWEST_USERS, Validation
from siftrec.learned.batches import Batch, with_negatives
from siftrec.learned.losses import detached_losses, trimmed_mean
from siftrec.learned.method import Method
from siftrec.learned.scorer import Network
from siftrec.scoring.ranking import Fallback, Ranker


def draw_validation_samples(validation: Validation, pairwise: bool) -> Batch:
    """Give each validation row a negative that is the same in every epoch and run."""
    known = validation.train.only_pairs().union(validation.rows)
    samples = with_negatives(validation.rows, known, stream("validation negatives"), pairwise)
    if not samples.size:
        raise SiftrecError("Every validation user has every item, so no loss can be computed.")
    return samples


class EpochEvaluator:
    """Holds the validation users and samples of one run, so that they are prepared only once."""

    def __init__(self, validation: Validation, method: Method, fallback: Fallback | None) -> None:
        self.validation, self.method, self.fallback = validation, method, fallback
        self.model = model = method.run.model
        # Validate on as many users as can be ranked at every epoch without dominating the run.
        affordable = model.scores_per_row * len(model.history) // model.history.n_items
        self.most_users = max(FEWEST_USERS, affordable)
        self.holdout = validation.holdout.sample(self.most_users)

    @cached_property
    def samples(self) -> Batch:
        pairwise = self.model.config.loss == "pairwise"
        return draw_validation_samples(self.validation, pairwise).to(self.model.device)


@dataclass(eq=False)
class Evidence:
    """Validation results for the current weights. Each is computed only if a rule asks for it."""

    evaluator: EpochEvaluator
    epoch: float

    @property
    def method(self) -> Method:
        return self.evaluator.method

    @property
    def labels(self) -> Tensor:
        return self.evaluator.samples.labels

    @cached_property
    def losses(self) -> Tensor:
        return detached_losses(self.evaluator.model, self.evaluator.samples)

    @cached_property
    def ranker(self) -> Ranker:
        model = self.evaluator.model
        return Ranker(Network(model), model.history, self.evaluator.fallback)

    @cached_property
    def ranks(self) -> Ranks:
        holdout = self.evaluator.holdout
        return holdout.ranks(holdout.lists(self.ranker, DEPTH).items)

    def trimmed_loss(self, count: int, among: Tensor | None = None) -> float:
        """Return the mean loss without the `count` largest of those where `among` is 1."""
        return float(trimmed_mean(self.losses, count, among))

    def metric(self, name: str, k: int = DEPTH, clean_only: bool = False) -> float:
        targets = self.evaluator.holdout.targets
        rows = targets.clean if clean_only else slice(None)
        return mean_metrics(targets.users[rows], self.ranks[rows], [k])[f"{name}@{k}"]
