"""The contents of manifest.json, which describes a study and lists its runs."""

from typing import Any

from pydantic import BaseModel

FORMAT = 1


class RunRecord(BaseModel):
    seed: int
    file: str
    """The path of the run's outcome, relative to the study's folder."""
    failure: str | None = None


class CompetitorRecord(BaseModel):
    model: str
    method: str
    control: str | None
    """The `method` of the competitor, with the same model, that this one is compared with."""
    is_yardstick: bool
    """Whether the model is one of the simple baselines."""
    has_epochs: bool
    reads_labels: bool
    options: dict[str, Any]
    """Every option's value, after any tuning."""
    changed: list[str] = []
    """The `options` that the user, tuning or the method set. The others are defaults."""
    trained_by: str = ""
    """The name of the method's class. It differs from `method` for a control like `pld-control`."""
    trials: list[dict[str, Any]]
    """Each tuning trial's `values`, `score` and `state`."""
    runs: list[RunRecord]


class DatasetRecord(BaseModel):
    name: str
    source: str
    """The data set's name before any noise was injected."""
    origin: dict[str, Any] = {}
    """The `data` and the options that it was loaded with. None stands for a Python object."""
    injected_noise: float | None
    fingerprint: str
    summary: dict[str, Any]
    notes: list[str]
    findings: list[dict[str, Any]]
    unpopularity_auc: float | None
    """The AUC of item rarity as a predictor of which training rows are noisy."""
    targets_file: str
    ids_file: str | None = None
    """JSON lists of `users` and `items`, where a method's findings name them by number."""
    rules: list[str]
    own_classes: dict[str, str] = {}
    """The class name of each unregistered model, method or rule, by a key such as `method wary`."""
    skipped: list[str]
    competitors: list[CompetitorRecord]


class Manifest(BaseModel):
    siftrec_study_format: int = FORMAT
    command: str = ""
    options: dict[str, Any] = {}
    versions: dict[str, str] = {}
    datasets: list[DatasetRecord] = []
    paper: str | None = None
    """The paper that the study reproduces."""
    experiments: list[str] = []
    """Folders within this one, each a further study of that paper. They share its store."""
