"""One data set's part of a study: its tasks."""

from dataclasses import replace
from functools import cached_property
from typing import Any
from uuid import uuid4

from siftrec.common import memory
from siftrec.common.component import Spec
from siftrec.fitting.recipe import Recipe
from siftrec.fitting.tuning import SEED, best_of, search_space
from siftrec.learned.training.rules import DEFAULT_RULE, Rule
from siftrec.learned.training.schedule import Schedule
from siftrec.models.registry import METHODS, PLAIN
from siftrec.study.arms import Arm
from siftrec.study.execution.tasks import RunTask, TuningTask
from siftrec.study.planning.dataset import Dataset
from siftrec.study.planning.grid import Competitor, expand
from siftrec.study.planning.noise import with_noise
from siftrec.study.storage.store import Store, code_fingerprint, key_of


class Plan:
    """Its stages are `searches`, `later_searches` and `runs`. Each depends on the one before."""

    def __init__(self, arm: Arm, store: Store, room: float | None = None) -> None:
        split, options = arm.split, arm.options
        if arm.noise is not None:
            split = with_noise(split, arm.noise, max(options.noise))
        self.arm, self.split, self.options, self.store = arm, split, options, store
        self.data = Dataset.of(split, options.protocol)
        with memory.assumed(room):
            self.grid = expand(options, self.data.parts)
        self.nonce = uuid4().hex

    @cached_property
    def searches(self) -> dict[str, TuningTask]:
        """By competitor's label. A method that continues ERM shares ERM's search."""
        return {
            c.label: search
            for c in self.grid.competitors
            if (search := self._search(c.recipe.base or c.recipe, None if c.recipe.base else c))
        }

    @cached_property
    def later_searches(self) -> dict[str, TuningTask]:
        """Of such a method's own options."""
        return {
            c.label: search
            for c in self.grid.competitors
            if c.recipe.base and search_space(c.recipe) != search_space(c.recipe.base)
            if (search := self._search(self._tuned(c, self.searches), c))
        }

    @cached_property
    def competitors(self) -> list[Competitor]:
        """With the options that tuning chose."""
        return [
            replace(c, recipe=self._tuned(c, self.searches, self.later_searches))
            for c in self.grid.competitors
        ]

    @cached_property
    def runs(self) -> dict[str, list[RunTask]]:
        return {
            c.label: [
                self._run(c.recipe, c.label, self.grid.rules, seed)
                for seed in range(self.options.seeds if c.recipe.has_epochs else 1)
            ]
            for c in self.competitors
        }

    def searches_for(self, label: str) -> list[TuningTask]:
        return [stage[label] for stage in (self.searches, self.later_searches) if label in stage]

    def tuning_failure(self, label: str, failures: dict[str, str]) -> str | None:
        """Without its whole budget, a competitor's scores would not be a fair comparison."""
        return next((failures[s.key] for s in self.searches_for(label) if s.key in failures), None)

    def _tuned(self, competitor: Competitor, *stages: dict[str, TuningTask]) -> Recipe:
        recipe = competitor.recipe
        for search in filter(None, (stage.get(competitor.label) for stage in stages)):
            recipe = best_of(recipe, search.trials(self.store))
        return recipe

    def _search(self, recipe: Recipe, competitor: Competitor | None) -> TuningTask | None:
        if not (self.options.tune and (space := search_space(recipe))):
            return None
        label = f"{self.split.name}: {(competitor or Competitor(recipe, PLAIN)).label}"
        parts, key = self.data.parts_for(recipe.model.cls), self._key(recipe, list(space.items()))
        base = self._base(recipe, [Spec.of(DEFAULT_RULE)], SEED)
        return TuningTask(label, recipe, parts, self.options, key, base)

    def _run(self, recipe: Recipe, label: str, rules: list[Spec[Rule]], seed: int) -> RunTask:
        scoring = [self._identity(rule) for rule in rules], self.options.k, self.options.candidates
        is_ours = all(map(_is_ours, (*recipe.specs, *rules)))
        ending = (
            ", base for tuning" if seed == SEED else f", seed {seed}" if recipe.has_epochs else ""
        )
        return RunTask(
            f"{self.split.name}: {label}{ending}",
            recipe,
            self.data.parts_for(recipe.model.cls),
            self.options,
            self._key(recipe, scoring, seed),
            self._base(recipe, rules, seed),
            rules,
            seed,
            is_base=is_ours and self._can_be_continued(recipe),
            is_resumable=is_ours,
        )

    def _base(self, recipe: Recipe, rules: list[Spec[Rule]], seed: int) -> RunTask | None:
        # A user's own rule may remember the first phase in ways that its end state would miss.
        if not (recipe.base and all(map(_is_ours, rules))):
            return None
        label = Competitor(recipe.base, PLAIN).label
        return replace(self._run(recipe.base, label, rules, seed), is_base=True)

    def _can_be_continued(self, recipe: Recipe) -> bool:
        """If so the run's end is kept, for a method that may be added to the study later."""
        return (recipe.has_epochs and recipe.method_name == PLAIN) and any(
            method.continues_erm and not method.obstacle(recipe.model, self.data.parts.train)
            for method in METHODS.find_all(METHODS.built_in)
        )

    def _key(self, recipe: Recipe, *more: Any) -> str:
        options = self.options
        return key_of(
            code_fingerprint(),
            self.split.fingerprint,
            options.protocol,
            *map(self._identity, recipe.specs),
            recipe.has_epochs and (Schedule.of(options, recipe.model.config), options.device),
            *more,
        )

    def _identity(self, spec: Spec) -> Any:
        # A user's own class may have been edited since the last time, so its work is never reused.
        return spec.name, spec.config.model_dump(), None if _is_ours(spec) else self.nonce


def _is_ours(spec: Spec) -> bool:
    return spec.cls.is_built_in()
