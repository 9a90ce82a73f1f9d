"""The options for fitting a model. `--help` imports this: keep it light."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt

from siftrec.common.options import Flag, Several
from siftrec.evaluation.options import Cutoffs
from siftrec.models.options import TrainingOptions


class FitOptions(TrainingOptions):
    model: Annotated[Several[Any], Flag(metavar="NAME,...")] = ()
    """The model, or several to choose among on validation data. By default, auto."""
    method: Annotated[Several[Any], Flag(metavar="NAME,...")] = Field(("erm",), min_length=1)
    """The way to train a model that has epochs, or several to choose among."""
    rule: Annotated[Any, Flag(metavar="NAME")] = "ndcg"
    """The way to choose an epoch."""
    seed: NonNegativeInt = 0
    """The random start of training."""
    k: Cutoffs = (5, 20)
    """The lengths of list to score on test data."""
    jobs: PositiveInt | None = None
    """The threads that solve and rank. By default, one for each core."""
