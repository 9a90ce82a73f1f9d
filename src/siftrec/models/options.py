"""How long to train, and where."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from siftrec.common.options import Flag, Options

Progress = Callable[[float], None]
"""Told the estimated share of a run that is done."""

Device = Annotated[
    Literal["auto", "cpu", "cuda"],
    Field(description="Where learned models are trained. `auto` is cuda if there is a GPU."),
]


class TrainingOptions(Options):
    epochs: PositiveInt | None = None
    """Train exactly this many epochs. By default, stop when validation NDCG no longer improves."""
    eval_every: PositiveInt | None = None
    """Evaluate every this many epochs, rather than each. Only evaluated epochs can be chosen."""
    eval_steps: PositiveInt | None = None
    """Evaluate every this many steps instead."""
    settings: Annotated[dict[str, Any], Flag("--set", metavar="NAME.OPTION=VALUE")] = Field(
        default_factory=dict
    )
    """An option of a model, method or rule, such as gmf.dim=64. `siftrec list` shows them."""
    tune: Annotated[NonNegativeInt, Flag("--tune", metavar="TRIALS")] = 0
    """Search each competitor's options on validation data, with this many trials for each."""
    device: Device = "cpu"

    @model_validator(mode="after")
    def _has_one_interval(self) -> Self:
        if self.eval_every and self.eval_steps:
            raise ValueError("Give --eval-every or --eval-steps, not both")
        return self

    @field_validator("settings", mode="before")
    @classmethod
    def _by_dotted_name(cls, given: Any) -> Any:
        """Settings may also come as `"gmf.dim=64"`, a list of those, or `{"gmf": {"dim": 64}}`."""
        given = [given] if isinstance(given, str) else given
        if isinstance(given, list | tuple):
            pairs = (str(setting).partition("=") for setting in given)
            return {name.strip(): value.strip() for name, _, value in pairs}
        if not isinstance(given, Mapping):
            raise ValueError('Settings look like {"gmf.dim": 64}')
        flat: dict[str, Any] = {}
        for name, value in given.items():
            nested = isinstance(value, dict)
            flat |= {f"{name}.{k}": v for k, v in value.items()} if nested else {name: value}
        return flat
