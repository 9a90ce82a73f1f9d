"""A model and the method that trains it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import TYPE_CHECKING, Any, Self

from siftrec.common import memory
from siftrec.common.component import Settings, Spec
from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Interactions
from siftrec.models.estimator import Estimator, Fitted, Job
from siftrec.models.registry import METHODS, PLAIN

if TYPE_CHECKING:
    from siftrec.learned.method import Method


@dataclass(frozen=True)
class Recipe:
    model: Spec[Any]
    method: "Spec[Method] | None" = None
    """None for a model without epochs."""

    @classmethod
    def of(cls, model: type[Estimator], method: "type[Method]", settings: Settings) -> Self:
        spec: Spec[Any] = settings.spec(model, method)
        if (
            method.needs_loss
            and spec.cls.unit == "rows"
            and "loss" not in spec.config.model_fields_set
        ):
            spec = spec.changed(loss=method.needs_loss)
        return cls(spec, settings.spec(method, model))

    @property
    def has_epochs(self) -> bool:
        return self.method is not None

    @property
    def method_name(self) -> str:
        return self.method.name if self.method else PLAIN

    @property
    def specs(self) -> list[Spec[Any]]:
        return [self.model, self.method] if self.method else [self.model]

    @property
    def base(self) -> "Recipe | None":
        """The plain run that is this one's first phase, if it has one."""
        continues = self.method and self.method.cls.continues_erm
        return Recipe(self.model, Spec.of(METHODS.find(PLAIN))) if continues else None

    def fit(self, job: Job) -> Fitted:
        return self.model.cls.fit_job(self.model.config, replace(job, method=self.method))

    def reads_labels(self, *parts: Interactions) -> bool:
        """Whether it would see the signal or `--clean` in these parts."""
        by_method = bool(self.method and self.method.cls.reads_labels)
        return by_method or self.model.cls.sees_labels(self.model.config, *parts)

    def changed(self, values: dict[str, Any]) -> "Recipe":
        """With other values for some of `options`."""
        settings = Settings(values, [spec.cls for spec in self.specs]).values
        return Recipe(*(spec.changed(**settings.get(spec.name, {})) for spec in self.specs))

    def control(self) -> "Recipe | None":
        control = self.method and self.method.cls.control(self.method.config)
        return Recipe(self.model, control) if control else None

    def check(self, train: Interactions) -> None:
        """Raise if the recipe cannot work on these rows."""
        model, method = self.model, self.method
        if obstacle := model.cls.obstacle(model.config, train):
            raise SiftrecError(f"{model.name} cannot run: {obstacle}.")
        if method and (obstacle := method.cls.obstacle(model, train)):
            raise SiftrecError(_refusal(method.name, [model.name], obstacle))
        size = f"{train.n_users:,} users and {train.n_items:,} items"
        memory.require(model.cls.least_memory(model.config, train), f"{model.name} on {size}")

    def memory(self, train: Interactions) -> float:
        return self.model.cls.memory(self.model.config, train)

    def seconds(self, train: Interactions) -> float:
        """A rough cost on one core, by which a study starts its longest runs first."""
        factor = self.method.cls.relative_cost if self.method else 1
        return factor * self.model.cls.seconds(self.model.config, train)

    def options(self) -> dict[str, Any]:
        """Every option's value, named as `--set` takes it."""
        return {
            f"{spec.name}.{option}": value
            for spec in self.specs
            for option, value in spec.config.model_dump().items()
        }


def methods_for(models: Sequence[type[Estimator]], names: Sequence[Any]) -> list["type[Method]"]:
    """Plain training is left out if no model has epochs, so that PyTorch is not needed."""
    has_epochs = any(model.has_epochs for model in models)
    return METHODS.find_all(name for name in names if has_epochs or str(name).lower() != PLAIN)


def workable_recipes(
    models: Sequence[type[Estimator]],
    methods: Sequence["type[Method]"],
    settings: Settings,
    train: Interactions,
    *others: Interactions,
) -> tuple[list[Recipe], list[str]]:
    """The pairs of a model and a method that can work on these rows, and why the others cannot."""
    learned = [model for model in models if model.has_epochs]
    paired = {
        f"{a.name}/{b.name}" for pair in product(learned, methods) for a, b in permutations(pair)
    }
    for scope in settings.values:
        if "/" in scope and scope not in paired:
            raise SiftrecError(
                f"The setting for {scope} must name a model with epochs and a method."
            )
    recipes, refused = [], defaultdict(list)
    skipped = [f"{m.name} has no model with epochs to train." for m in methods if not learned]
    for model in models:
        pairs = [Recipe.of(model, method, settings) for method in methods if model.has_epochs]
        for recipe in pairs or [Recipe(settings.spec(model))]:
            if recipe.method and (obstacle := recipe.method.cls.obstacle(recipe.model, train)):
                refused[recipe.method.name, obstacle].append(model.name)
                continue
            try:
                for rows in (train, *others):
                    recipe.check(rows)
            except SiftrecError as error:
                skipped.append(str(error))
            else:
                recipes.append(recipe)
    skipped += [_refusal(name, models, why) for (name, why), models in refused.items()]
    return recipes, list(dict.fromkeys(skipped))


def _refusal(method: str, models: list[str], obstacle: str) -> str:
    return f"{method} cannot train {' or '.join(models)}: {obstacle}."
