"""The control for CF2, which has the same two phases but generates no triples.

The paper compares longer training on counterfactuals with the base model alone, so its gain could
come from the longer training.
"""

from pydantic import PositiveFloat, PositiveInt

from siftrec.common.component import Spec
from siftrec.common.options import Options
from siftrec.data.interactions import Interactions
from siftrec.learned.aspects import Attends
from siftrec.learned.kernels.optimiser import adam
from siftrec.learned.method import Method
from siftrec.learned.model import Learned
from siftrec.learned.run import Phase


class CFNone(Method):
    """CF2's control: as many extra steps, with nothing generated."""

    name = "cf-none"

    class Config(Options):
        extra_epochs: PositiveInt = 8
        """The length of the second phase."""
        slowdown: PositiveFloat = 10
        """Its learning rate is the model's, divided by this."""

    needs_loss = "pairwise"
    continues_erm = True
    relative_cost = 0.3

    @classmethod
    def obstacle(cls, model: Spec[Learned], train: Interactions) -> str | None:
        if not issubclass(model.cls, Attends):
            return "it needs a model that reads a user's attention to aspects, such as cf2-at"
        return super().obstacle(model, train)

    def phases(self) -> list[Phase]:
        return [Phase(), Phase("retrain", epochs=self.config.extra_epochs)]

    def begin(self, phase: Phase) -> None:
        model, slowdown = self.run.model, 1 if phase == Phase() else self.config.slowdown
        rate = model.config.learning_rate / slowdown
        self.optimisers = [adam(model, rate, model.config.weight_decay)]
