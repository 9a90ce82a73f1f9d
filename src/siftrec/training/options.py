"""How long to train, and where."""

from typing import Annotated, Any, Literal

from pydantic import PositiveInt

from siftrec.common.options import Flag, Options


class TrainingOptions(Options):
    epochs: PositiveInt | None = None
    """Train exactly this many epochs. By default, stop when validation NDCG no longer improves."""
    eval_every: PositiveInt = 1
    """Evaluate every this many epochs. Only evaluated epochs can be chosen."""
    eval_steps: PositiveInt | None = None
    """Evaluate every this many steps instead."""
    settings: Annotated[dict[str, Any], Flag("--set", metavar="NAME.OPTION=VALUE")] = {}  # noqa: RUF012
    """An option of a model, method or rule, such as gmf.dim=64. `siftrec list` shows them all."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where learned models are trained."""
