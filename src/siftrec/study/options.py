"""What a study compares, and how."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from siftrec.common.options import Flag, Options, Several
from siftrec.evaluation.options import Cutoffs
from siftrec.models.options import Device, TrainingOptions


class Execution(Options):
    """Where and how the runs are done. None of it changes a result."""

    jobs: PositiveInt | None = None
    """Runs at a time. By default as many as the cores and memory allow."""
    checkpoint_every: Annotated[NonNegativeFloat | None, Flag(metavar="SECONDS")] = None
    """Save unfinished runs this often; 0 is every epoch. By default, about once a minute."""
    scheduler: Annotated[str | None, Flag(metavar="ADDRESS")] = None
    """Run on the workers of this Dask scheduler, such as tcp://10.0.0.5:8786."""
    dry_run: bool = False
    """List the runs, with their status and memory. Train nothing and write nothing."""


class StudyOptions(Execution, TrainingOptions):
    models: Annotated[Several[Any], Flag("--model", metavar="NAME,...")] = ()
    """The models. By default gmf, bpr and the baselines that suit the data."""
    methods: Annotated[Several[Any], Flag("--method", metavar="NAME,...")] = Field(
        ("erm",), min_length=1
    )
    """The ways to train each model. A method's control is run too."""
    rules: Annotated[Several[Any], Flag("--rule", metavar="NAME,...")] = Field(
        ("ndcg",), min_length=1
    )
    """The ways to choose an epoch. All are scored on the same runs."""
    seeds: int = Field(5, ge=1, le=1000)
    """Runs of each model and method, from different random starts."""
    k: Cutoffs = (5, 20)
    """The lengths of list to score. Verdicts use NDCG at the largest."""
    protocol: Literal["strict", "published"] = "strict"
    """`published` counts targets that cannot be hit, as the denoising benchmark does."""
    candidates: Annotated[int, Field(ge=2)] | None = None
    """Rank this many items for each test user, targets included, instead of all. Scores come out
    far higher, and models can change places."""
    noise: Annotated[
        Several[Annotated[float, Field(ge=0, le=0.9)]], Flag("--noise", metavar="RATE,...")
    ] = ()
    """Repeat the study with random pairs added as these shares of train, such as 0,0.2,0.4,0.6."""


class ReproductionOptions(Execution):
    """What may differ from a paper's study."""

    models: Annotated[Several[Any], Flag("--model", metavar="NAME,...")] = ()
    """These models, instead of the paper's."""
    methods: Annotated[Several[Any], Flag("--method", metavar="NAME,...")] = ()
    """These methods, instead of the paper's."""
    seeds: PositiveInt | None = None
    """Runs of each, instead of the paper's number."""
    epochs: PositiveInt | None = None
    """Epochs for every model, instead of the paper's."""
    eval_every: PositiveInt | None = None
    """Epochs between evaluations, instead of the paper's."""
    device: Device = "cpu"


class CounterfactualOptions(ReproductionOptions):
    tune: Annotated[NonNegativeInt | None, Flag(metavar="TRIALS")] = None
    """Tuning trials for each model, instead of 8."""
    aspects: Annotated[str | Path | None, Flag(metavar="FILE")] = None
    """Aspect tuples for the one data set, instead of extracting them from its text."""
    ablation_models: Annotated[Several[Any], Flag("--ablation-model", metavar="NAME,...")] = (
        "cf2-h",
        "cf2-at",
    )
    """The scorers for the ablations and sweeps."""
    ablation_seeds: PositiveInt | None = None
    """Runs of each ablation and point of a sweep, instead of as many as in the main table."""
    sweeps: Literal["yes", "no"] = "yes"
    """Whether to run the sweeps over kappa and K."""
