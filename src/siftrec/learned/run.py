"""The state of one training run, which the loop advances and a method reads."""

from dataclasses import dataclass

import numpy as np

from siftrec.common.randomness import stream
from siftrec.data.interactions import Interactions
from siftrec.learned.model import Learned


@dataclass(frozen=True)
class Phase:
    name: str = "train"
    selectable: bool = True
    """If false, it is never evaluated, and lasts the planned epochs unless its method ends it."""
    epochs: int | None = None
    """The phase's exact length, unless the user has set the epochs."""


@dataclass
class Run:
    model: Learned
    seed: int
    planned_epochs: int
    phase: Phase = Phase()
    epoch: int = 0
    """Epochs finished in this phase."""
    step: int = 0
    """Steps finished in this phase."""

    @property
    def train(self) -> Interactions:
        return self.model.history

    @property
    def warmup_steps(self) -> int:
        return round(self.model.config.warmup * self.planned_epochs * self.model.steps_per_epoch)

    def random(self, purpose: str) -> np.random.Generator:
        """Make a generator that depends only on the seed, the phase, the epoch and the purpose."""
        return stream(self.seed, self.phase.name, self.epoch, purpose)
