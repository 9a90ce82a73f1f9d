"""Expanding a study's options into the competitors that can run on a data set."""

from dataclasses import dataclass, field, replace

from siftrec.common.component import Settings, Spec
from siftrec.common.errors import NoTorchError, SiftrecError
from siftrec.data.split import Parts
from siftrec.fitting.recipe import Recipe, methods_for, workable_recipes
from siftrec.fitting.tuning import search_space
from siftrec.learned.training.rules import RULES, Rule
from siftrec.models.registry import MODELS, baselines_for
from siftrec.study.options import StudyOptions

DEFAULT_MODELS = ("gmf", "bpr")


@dataclass(frozen=True)
class Competitor:
    """A row of the comparison: a recipe under the name of its method, and of its control."""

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
    """Why, for each model, pair or rule that cannot work."""


def expand(options: StudyOptions, parts: Parts) -> Grid:
    grid = Grid()
    try:
        models = MODELS.find_all(options.models or (*DEFAULT_MODELS, *baselines_for(parts.train)))
    except NoTorchError as error:
        if options.models:
            raise
        models = baselines_for(parts.train)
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
        _enter(grid.competitors, recipe, settings)
    if not (grid.competitors and grid.rules):
        raise SiftrecError(" ".join(grid.skipped))
    return grid


def _enter(competitors: list[Competitor], recipe: Recipe, settings: Settings) -> None:
    """Add the recipe, after its control, unless it is there already."""
    entry = Competitor(recipe, recipe.method_name)
    if any((other.model, other.method) == (entry.model, entry.method) for other in competitors):
        return
    if (control := recipe.control()) and control.method and recipe.method:
        usual = Recipe.of(control.model.cls, control.method.cls, settings)
        is_usual = (control.options(), search_space(control)) == (
            usual.options(),
            search_space(usual),
        )
        if is_usual and control.method.cls is not recipe.method.cls:
            entry = replace(entry, control=usual.method_name)
            _enter(competitors, usual, settings)
        else:
            name = f"{entry.method}-control"
            entry = replace(entry, control=name)
            competitors.append(Competitor(control, name))
    competitors.append(entry)
