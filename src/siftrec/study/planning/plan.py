"""Plan the tuning searches and the runs for one data set of a study."""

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
from siftrec.study.planning.grid import Competitor, Dataset, expand
from siftrec.study.planning.noise import with_noise
from siftrec.study.storage.store import Store, code_fingerprint, key_of


class Plan:
    """The tasks of three stages, which must run in order: `searches`, `later_searches`, `runs`."""

    def __init__(
        self, arm: Arm, store: Store, free_memory: float | None = None, is_only: bool = False
    ) -> None:
        split, options = arm.split, arm.options
        if arm.noise is not None:
            split = with_noise(split.with_one_cutoff(), arm.noise, max(options.noise))
        self.arm, self.split, self.options, self.store = arm, split, options, store
        self.data = Dataset.of(split, options.protocol)
        with memory.assumed(free_memory):
            self.grid = expand(options, self.data.parts)
        self.is_only, self.nonce = is_only, uuid4().hex

    @cached_property
    def searches(self) -> dict[str, TuningTask]:
        """Each competitor's search, by label. A method that continues ERM shares ERM's search."""
        searches = {}
        for c in self.grid.competitors:
            tuned = Competitor(c.recipe.base, PLAIN) if c.recipe.base else c
            if search := self._plan_search(tuned.recipe, tuned.label):
                searches[c.label] = search
        return searches

    @cached_property
    def later_searches(self) -> dict[str, TuningTask]:
        """The searches for the options that a method adds when it continues ERM."""
        return {
            c.label: search
            for c in self.grid.competitors
            if c.recipe.base and search_space(c.recipe) != search_space(c.recipe.base)
            if (search := self._plan_search(self._apply_tuning(c, self.searches), c.label))
        }

    @cached_property
    def competitors(self) -> list[Competitor]:
        """The grid's competitors, with the options that tuning chose."""
        return [
            replace(c, recipe=self._apply_tuning(c, self.searches, self.later_searches))
            for c in self.grid.competitors
        ]

    @cached_property
    def runs(self) -> dict[str, list[RunTask]]:
        return {
            c.label: [
                self._plan_run(c.recipe, c.label, self.grid.rules, seed)
                for seed in range(self.options.seeds if c.recipe.has_epochs else 1)
            ]
            for c in self.competitors
        }

    def searches_for(self, label: str) -> list[TuningTask]:
        return [stage[label] for stage in (self.searches, self.later_searches) if label in stage]

    def tuning_failure(self, label: str, failures: dict[str, str]) -> str | None:
        """Return why a search failed. A competitor is not run unless it had all its trials."""
        return next((failures[s.key] for s in self.searches_for(label) if s.key in failures), None)

    def _apply_tuning(self, competitor: Competitor, *stages: dict[str, TuningTask]) -> Recipe:
        recipe = competitor.recipe
        for search in filter(None, (stage.get(competitor.label) for stage in stages)):
            recipe = best_of(recipe, search.trials(self.store))
        return recipe

    def _plan_search(self, recipe: Recipe, label: str) -> TuningTask | None:
        if not (self.options.tune and (space := search_space(recipe, self.data.parts.train))):
            return None
        label = f"{self.split.name}: {label}"
        parts, key = self.data.parts_for(recipe.model.cls), self._key(recipe, list(space.items()))
        base = self._plan_base(recipe, [Spec.of(DEFAULT_RULE)], SEED)
        return TuningTask(label, recipe, parts, self.options, key, base)

    def _plan_run(self, recipe: Recipe, label: str, rules: list[Spec[Rule]], seed: int) -> RunTask:
        scoring = [self._identify(rule) for rule in rules], self.options.k, self.options.candidates
        is_built_in = all(spec.cls.is_built_in() for spec in (*recipe.specs, *rules))
        ending = (
            ", base for tuning" if seed == SEED else f", seed {seed}" if recipe.has_epochs else ""
        )
        return RunTask(
            f"{self.split.name}: {label}{ending}",
            recipe,
            self.data.parts_for(recipe.model.cls),
            self.options,
            self._key(recipe, scoring, seed),
            self._plan_base(recipe, rules, seed),
            rules,
            seed,
            is_base=is_built_in and self._can_be_continued(recipe),
            is_resumable=is_built_in,
            is_alone=self.is_only and len(self.grid.competitors) == 1 and not recipe.has_epochs,
        )

    def _plan_base(self, recipe: Recipe, rules: list[Spec[Rule]], seed: int) -> RunTask | None:
        # A user's own rule may keep state from the first phase that the saved base would lack.
        if not (recipe.base and all(rule.cls.is_built_in() for rule in rules)):
            return None
        label = Competitor(recipe.base, PLAIN).label
        return replace(self._plan_run(recipe.base, label, rules, seed), is_base=True)

    def _can_be_continued(self, recipe: Recipe) -> bool:
        """Return whether a method that is added later could start from this run's final state."""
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
            *map(self._identify, recipe.specs),
            recipe.has_epochs and (Schedule.of(options, recipe.model.config), options.device),
            *more,
        )

    def _identify(self, spec: Spec) -> Any:
        # A user's own class may have been edited since the last time, so its work is never reused.
        return spec.name, spec.config.model_dump(), None if spec.cls.is_built_in() else self.nonce
