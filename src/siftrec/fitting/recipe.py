"""A model and the method that trains it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations, product
from typing import Any, Self

from siftrec.common import memory
from siftrec.common.component import Settings, Spec
from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Interactions
from siftrec.learned.method import ERM, Method
from siftrec.learned.model import Learned, Model
from siftrec.models import YARDSTICKS
from siftrec.models.auto import Auto
from siftrec.models.weighting import has_signal


@dataclass(frozen=True)
class Recipe:
    model: Spec[Any]
    method: Spec[Method]

    @classmethod
    def of(cls, model: type[Model], method: type[Method], settings: Settings) -> Self:
        spec: Spec[Any] = settings.spec(model, method)
        is_free = issubclass(model, Learned) and "loss" not in spec.config.model_fields_set
        if is_free and method.needs_loss and spec.cls.unit == "rows":
            spec = spec.changed(loss=method.needs_loss)
        return cls(spec, settings.spec(method, model))

    @property
    def has_epochs(self) -> bool:
        return issubclass(self.model.cls, Learned)

    @property
    def is_auto(self) -> bool:
        return self.model.cls is Auto

    @property
    def has_seeds(self) -> bool:
        return self.has_epochs or self.is_auto

    def reads_labels(self, *parts: Interactions) -> bool:
        """Whether it would see the signal or `--clean` in these parts."""
        if self.is_auto:
            return self.model.config.signal and any(
                has_signal(p) or p.types is not None for p in parts
            )
        by_class = any(getattr(s.cls, "reads_labels", False) for s in (self.model, self.method))
        return by_class or any(
            getattr(self.model.config, option, 0) for option in ("signal_power", "event_weights")
        )

    @property
    def base(self) -> "Recipe | None":
        """The plain run that is this one's first phase, if it has one."""
        return Recipe(self.model, Spec.of(ERM)) if self.method.cls.continues_erm else None

    def changed(self, values: dict[str, Any]) -> "Recipe":
        """With other values for some of `options`."""
        settings = Settings(values, [self.model.cls, self.method.cls]).values
        model, method = (s.changed(**settings.get(s.name, {})) for s in (self.model, self.method))
        return Recipe(model, method)

    def control(self) -> "Recipe | None":
        control = self.method.cls.control(self.method.config)
        return Recipe(self.model, control) if control else None

    def check(self, train: Interactions) -> None:
        """Raise if the recipe cannot work on these rows."""
        model, method = self.model, self.method
        if obstacle := model.cls.obstacle(model.config, train):
            raise SiftrecError(f"{model.name} cannot run: {obstacle}.")
        if obstacle := method.cls.obstacle(model, train):
            raise SiftrecError(_refusal(method.name, [model.name], obstacle))
        size = f"{train.n_users:,} users and {train.n_items:,} items"
        memory.require(self.memory(train), f"{model.name} on {size}")

    def memory(self, train: Interactions) -> float:
        return self.model.cls.memory(self.model.config, train)

    def seconds(self, train: Interactions) -> float:
        """A rough cost on one core, by which a study starts its longest runs first."""
        cost = getattr(self.model.cls, "epoch_cost", 0.01) * self.method.cls.relative_cost
        return 6e-7 * cost * len(train) * getattr(self.model.config, "planned_epochs", 1)

    def options(self) -> dict[str, Any]:
        """Every option's value, named as `--set` takes it."""
        return {
            f"{spec.name}.{option}": value
            for spec in (self.model, self.method)
            for option, value in spec.config.model_dump().items()
        }


def workable(
    models: Sequence[type[Model]],
    methods: Sequence[type[Method]],
    settings: Settings,
    train: Interactions,
    *others: Interactions,
) -> tuple[list[Recipe], list[str]]:
    """The pairs of a model and a method that can work on these rows, and why the others cannot."""
    learned = [model for model in models if issubclass(model, Learned)]
    paired = {
        f"{a.name}/{b.name}" for pair in product(learned, methods) for a, b in permutations(pair)
    }
    for scope in settings.values:
        if "/" in scope and scope not in paired:
            raise SiftrecError(
                f"The setting for {scope} must name a model with epochs and a method."
            )
    recipes, refused = [], defaultdict(list)
    skipped = [
        f"{m.name} has no model with epochs to train." for m in methods if not (learned or m is ERM)
    ]
    pairs = ((m, method if m in learned else ERM) for m, method in product(models, methods))
    for model, method in dict.fromkeys(pairs):
        recipe = Recipe.of(model, method, settings)
        if obstacle := method.obstacle(recipe.model, train):
            refused[method.name, obstacle].append(model.name)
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


def yardsticks_for(train: Interactions) -> list[type[Model]]:
    """The simple models that are quick on these rows, with their default options."""
    return [
        cls
        for cls in YARDSTICKS
        if train.n_items <= cls.practical_items and not cls.obstacle(cls.Config(), train)
    ]
