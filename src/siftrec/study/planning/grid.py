"""Prepare a study's data set, and list the competitors that can run on it."""

from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from siftrec.common.component import Settings, Spec
from siftrec.common.errors import NoTorchError, SiftrecError
from siftrec.data.audit import audit
from siftrec.data.interactions import ROW_FIELDS
from siftrec.data.split import Parts, Protocol, Split
from siftrec.evaluation.validation import Validation
from siftrec.fitting.recipe import Recipe, methods_for, workable_recipes
from siftrec.fitting.tuning import search_space
from siftrec.learned.training.rules import RULES, Rule
from siftrec.models.estimator import Estimator
from siftrec.models.registry import MODELS, baselines_for
from siftrec.study.options import StudyOptions

_datasets: "WeakKeyDictionary[Split, dict[Protocol, Dataset]]" = WeakKeyDictionary()
DEFAULT_MODELS = ("gmf", "bpr")


class Dataset:
    """A split as runs use it, prepared once for all the experiments that share it."""

    def __init__(self, split: Split, protocol: Protocol) -> None:
        split.check_testable()
        self.parts = split.under(protocol)
        Validation.check(self.parts)  # Report unusable validation data once, not in every run.
        self.findings = audit(split, protocol)
        self._for_model: dict[type[Estimator], Parts] = {}
        self._by_columns: dict[Any, Parts] = {}

    @staticmethod
    def of(split: Split, protocol: Protocol) -> "Dataset":
        known = _datasets.setdefault(split, {})
        if protocol not in known:
            known[protocol] = Dataset(split, protocol)
        return known[protocol]

    def parts_for(self, model: type[Estimator]) -> Parts:
        """Return the parts with only the columns that the model uses, such as review aspects.

        Models that use the same columns share one object, so a cluster is sent it only once.
        """
        if model not in self._for_model:
            train = model.prepared(self.parts.train)
            columns = tuple(id(getattr(train, name)) for name in ROW_FIELDS)
            parts = self._by_columns.setdefault(columns, replace(self.parts, train=train))
            self._for_model[model] = parts
        return self._for_model[model]


@dataclass(frozen=True)
class Competitor:
    """A model and method that the study compares. `control` names the method to compare with."""

    recipe: Recipe
    method: str
    control: str | None = None

    @property
    def model(self) -> str:
        return self.recipe.model.name

    @property
    def label(self) -> str:
        return f"{self.model} with {self.method}" if self.recipe.has_epochs else self.model


@dataclass
class Grid:
    competitors: list[Competitor] = field(default_factory=list)
    rules: list[Spec[Rule]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The reason why each skipped model, pair or rule cannot run."""


def expand(options: StudyOptions, parts: Parts) -> Grid:
    """Expand a study's options into the competitors and rules that can run on the data."""
    grid = Grid()
    try:
        models = MODELS.find_all(options.models or (*DEFAULT_MODELS, *baselines_for(parts)))
    except NoTorchError as error:
        if options.models:
            raise
        models = baselines_for(parts)
        grid.skipped.append(str(error))
    methods = methods_for(models, options.methods)
    rules = RULES.find_all(options.rules)
    settings = Settings(options.settings, [*models, *methods, *rules])
    for rule in rules:
        if obstacle := rule.obstacle(parts.valid):
            grid.skipped.append(f"The rule {rule.name} cannot run: {obstacle}.")
        else:
            grid.rules.append(settings.spec(rule))
    recipes, reasons = workable_recipes(models, methods, settings, parts.train)
    grid.skipped += reasons
    for recipe in recipes:
        _add_competitor(grid.competitors, recipe, settings)
    if not (grid.competitors and grid.rules):
        raise SiftrecError(" ".join(grid.skipped))
    return grid


def _add_competitor(competitors: list[Competitor], recipe: Recipe, settings: Settings) -> None:
    """Add the recipe after its control, unless it is in the list already."""
    entry = Competitor(recipe, recipe.method_name)
    if any((other.model, other.method) == (entry.model, entry.method) for other in competitors):
        return
    if (control := recipe.control()) and control.method and recipe.method:
        usual = Recipe.of(control.model.cls, control.method.cls, settings)
        # A control that equals an ordinary competitor, such as plain ERM, is run only once.
        has_usual_ranges = search_space(control) == search_space(usual)
        is_usual = has_usual_ranges and control.options() == usual.options()
        if is_usual and control.method.cls is not recipe.method.cls:
            entry = replace(entry, control=usual.method_name)
            _add_competitor(competitors, usual, settings)
        else:
            name = f"{entry.method}-control"
            entry = replace(entry, control=name)
            competitors.append(Competitor(control, name))
    competitors.append(entry)
