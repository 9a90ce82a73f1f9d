"""Rules that pick an epoch. Each turns validation data into one number; none sees test data."""

from math import floor
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from siftrec.common.component import Component, Registry
from siftrec.common.options import Options
from siftrec.data.interactions import Interactions

if TYPE_CHECKING:  # A study of closed-form models names its rules too, without PyTorch.
    from siftrec.learned.training.evidence import Evidence


class Rule(Component):
    """The first epoch with the best score is chosen."""

    higher_is_better: ClassVar[bool] = True

    def __init__(self, config: Any) -> None:
        self.config = config

    @classmethod
    def obstacle(cls, valid: Interactions) -> str | None:
        """Say why the rule cannot be scored on these rows, if it cannot."""
        return None

    def score(self, evidence: "Evidence") -> float:
        raise NotImplementedError


class NDCG(Rule):
    """The highest validation NDCG@100."""

    def score(self, evidence: "Evidence") -> float:
        return evidence.metric("ndcg")


class Recall(Rule):
    """The highest validation Recall@K."""

    class Config(Options):
        k: int = Field(50, ge=1, le=100)
        """The length of the list."""

    def score(self, evidence: "Evidence") -> float:
        return evidence.metric("recall", self.config.k)


class CleanNDCG(Rule):
    """The highest NDCG@100 on the validation rows that pass --clean."""

    name = "clean-ndcg"

    @classmethod
    def obstacle(cls, valid: Interactions) -> str | None:
        if valid.clean is None:
            return "it needs --clean, to know which validation rows are clean"
        return None if valid.clean.any() else "no validation row passes --clean"

    def score(self, evidence: "Evidence") -> float:
        return evidence.metric("ndcg", clean_only=True)


class Loss(Rule):
    """The lowest validation loss."""

    higher_is_better = False

    def score(self, evidence: "Evidence") -> float:
        return float(evidence.losses.mean())


class Trimmed(Loss):
    """The lowest validation loss without the worst-fitted positives (RE, Zeng et al. 2025)."""

    class Config(Options):
        keep: float = Field(0.8, gt=0, le=1)
        """The share that is kept."""

    def score(self, evidence: "Evidence") -> float:
        count = self.count_trimmed(int(evidence.labels.sum()))
        return evidence.trimmed_loss(count, among=evidence.labels)

    def count_trimmed(self, size: int) -> int:
        return size - max(floor(self.config.keep * size), 1)


class TrimmedAll(Trimmed):
    """The lowest validation loss without the worst-fitted samples of either label."""

    name = "trimmed-all"

    def score(self, evidence: "Evidence") -> float:
        return evidence.trimmed_loss(self.count_trimmed(len(evidence.losses)))


class Own(Loss):
    """The lowest validation value of the method's own objective."""

    def score(self, evidence: "Evidence") -> float:
        return float(evidence.method.objective(evidence.losses, evidence.labels))


class Last(Rule):
    """The last epoch."""

    def score(self, evidence: "Evidence") -> float:
        return evidence.epoch


RULES: Registry[Rule] = Registry(
    "rule",
    f"{__name__}:Rule",
    {
        rule.name: f"{__name__}:{rule.__name__}"
        for rule in (NDCG, Recall, Loss, Trimmed, TrimmedAll, Own, CleanNDCG, Last)
    },
)
DEFAULT_RULE = NDCG
"""Only this rule decides when a run stops, so adding rules changes no other rule's result."""
