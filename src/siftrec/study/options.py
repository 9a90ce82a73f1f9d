"""What a study compares, and how."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from siftrec.common.options import Flag, Several
from siftrec.training.options import Cutoffs, TrainingOptions


class StudyOptions(TrainingOptions):
    models: Annotated[Several[Any], Flag("--model", metavar="NAME,...")] = ()
    """The models. By default gmf, bpr and the yardsticks that suit the data."""
    methods: Annotated[Several[Any], Flag("--method", metavar="NAME,...")] = Field(
        ("erm",), min_length=1
    )
    """The ways to train each model. A method's control is run too."""
    rules: Annotated[Several[Any], Flag("--rule", metavar="NAME,...")] = Field(
        ("ndcg",), min_length=1
    )
    """The ways to choose an epoch. All are scored on the same runs."""
    seeds: int = Field(3, ge=1, le=1000)
    """Runs of each model and method, from different random starts."""
    k: Cutoffs = (5, 20)
    """The lengths of list to score. Verdicts use NDCG at the largest."""
    protocol: Literal["strict", "published"] = "strict"
    """`published` counts targets that cannot be hit, as the denoising benchmark does."""
    jobs: PositiveInt | None = None
    """Runs at a time, each in its own process. By default as many as cores and memory allow."""
