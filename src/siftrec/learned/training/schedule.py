"""How long a run's phases last, and when it is evaluated."""

from math import ceil
from typing import TYPE_CHECKING, NamedTuple, Self

from siftrec.models.options import TrainingOptions

if TYPE_CHECKING:
    from siftrec.learned.model import Learned

MIN_PATIENCE = 10


class Schedule(NamedTuple):
    """The training options, with the model's own values for those that were not given."""

    planned_epochs: int
    is_fixed: bool
    """Whether each phase lasts exactly the planned epochs."""
    eval_every: int
    eval_steps: int | None

    @classmethod
    def of(cls, options: TrainingOptions, config: "Learned.Config") -> Self:
        epochs, every = options.epochs or config.epochs, options.eval_every or config.eval_every
        return cls(epochs or config.planned_epochs, bool(epochs), every, options.eval_steps)

    def patience(self, model: "Learned") -> float:
        steps = model.steps_per_epoch
        by_steps = min(ceil(model.patience_steps / steps), self.planned_epochs)
        interval = self.eval_steps / steps if self.eval_steps else self.eval_every
        return max(model.config.patience or max(MIN_PATIENCE, by_steps, 3 * interval), interval)
