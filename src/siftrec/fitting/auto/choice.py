"""The options of `auto`, and what its search chooses: models whose scores are added."""

from typing import Any, Self

from pydantic import BaseModel, PositiveFloat

from siftrec.common.component import Spec
from siftrec.common.options import Options
from siftrec.data.interactions import Interactions
from siftrec.models.registry import MODELS
from siftrec.models.trending import Lift

SHORTEST_BUDGET, USUAL_BUDGET, USUAL_ROWS = 10, 60, 100_000


class AutoOptions(Options):
    budget: PositiveFloat | None = None
    """Estimated seconds of search on one core. By default 60 at 100,000 rows, and 95 at 10⁷."""
    signal: bool = True
    """Whether to read the signal and --clean, in training and validation rows."""
    reviews: bool = True
    """Whether to read review text and aspects."""
    refit: bool | None = None
    """Whether to learn from validation rows too. By default `fit` does and `bench` does not."""

    def budget_for(self, train: Interactions) -> float:
        """It grows slowly on a large log, where the first settings are good and trials are dear."""
        size = len(train) / USUAL_ROWS
        return self.budget or max(
            USUAL_BUDGET * size ** (0.5 if size < 1 else 0.1), SHORTEST_BUDGET
        )


class Member(BaseModel, frozen=True):
    """Part of a model's card. It has every option's value, since defaults may change."""

    model: str
    options: dict[str, Any]
    weight: float = 1
    share: float = 1
    """Its part in the spread of the scores. It is 0 if it is there only to relate items."""

    @classmethod
    def of(cls, spec: Spec[Any], **rest: float) -> Self:
        return cls(model=spec.name, options=spec.config.model_dump(mode="json"), **rest)

    @property
    def spec(self) -> Spec[Any]:
        return Spec.of(MODELS.find(self.model), **self.options)


class Choice(AutoOptions):
    """With these options, `auto` searches no more, and only solves the members."""

    members: tuple[Member, ...]
    newcomers: Member
    """The list for a user with no history."""
    lift: Lift.Config | None = None
    """The trend that multiplies the scores of the members that relate items."""
    periods: bool = False
    """Whether each part of the split counts as later than the one before, for lack of times."""


def label_of(spec: Spec[Any]) -> str:
    """The model's name, and its options that are not the defaults."""
    changed = spec.config.model_dump(exclude_defaults=True)
    changed |= changed.pop("event_weights", {})
    values = ", ".join(f"{name}={value:g}" for name, value in changed.items())
    return f"{spec.name} ({values})" if values else spec.name
