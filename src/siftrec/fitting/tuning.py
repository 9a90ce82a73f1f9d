"""Searching a recipe's options with Optuna, on validation data alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from siftrec.common.errors import SiftrecError
from siftrec.common.options import Search
from siftrec.data.interactions import Interactions
from siftrec.fitting.recipe import Recipe
from siftrec.learned.training.rules import DEFAULT_RULE
from siftrec.models.estimator import Job

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

    from siftrec.learned.training.evidence import Evidence

SEED = -1  # No reported run has it, so none gains from the luck of the winning trial.
RANDOM_TRIALS = 5
RIVALS = 3
"""A trial is hopeless only beside at least this many finished ones."""


@dataclass
class Trial:
    values: dict[str, Any]
    score: float | None = None
    """Validation NDCG@100. None if the trial was pruned or failed."""
    state: str = "complete"
    curve: list[float] = field(default_factory=list)
    """The best validation score so far, at each evaluation."""


class Range(NamedTuple):
    low: float
    high: float
    log: bool
    integer: bool

    def nearest(self, value: float | None) -> float:
        """A default may lie outside its range, or be None for no limit."""
        return self.high if value is None else min(max(value, self.low), self.high)


class _HopelessError(Exception):
    pass


def search_space(recipe: Recipe, rows: Interactions | None = None) -> dict[str, Range]:
    """The ranges declared with the recipe's options, less those that the user has set, and those
    that cannot matter on the `rows`."""
    return {
        f"{spec.name}.{option}": Range(
            search.low, search.high, search.log, declared.annotation is int
        )
        for spec in recipe.specs
        for option, declared in type(spec.config).model_fields.items()
        if option not in spec.config.model_fields_set
        if rows is None or recipe.model.cls.can_use(option, rows)
        for search in declared.metadata
        if isinstance(search, Search)
    }


def best_of(recipe: Recipe, trials: Sequence[Trial]) -> Recipe:
    """With the best trial's values. If none finished, those are the first's: the defaults."""
    best = max(trials, key=lambda trial: -1 if trial.score is None else trial.score, default=None)
    return recipe.changed(best.values) if best else recipe


def more_trials(recipe: Recipe, job: Job, earlier: Sequence[Trial]) -> Iterator[Trial]:
    """Endless trials, the first with the defaults. Each depends only on those before it.

    If only the method's options are searched, the job's `start` is the end of `recipe.base`.
    """
    trials, defaults, space = list(earlier), recipe.options(), search_space(recipe, job.rows)
    if job.validation and f"{recipe.model.name}.signal_power" in space:
        job = replace(job, validation=job.validation.only_clean())  # It reads the labels anyway.
    while True:
        values = _suggest(space, trials) if trials else {n: defaults[n] for n in space}
        trials.append(_attempt(recipe, values, job, trials))
        yield trials[-1]


def _suggest(space: dict[str, Range], trials: Sequence[Trial]) -> dict[str, Any]:
    import optuna
    from optuna.distributions import FloatDistribution, IntDistribution

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    ranges: dict[str, BaseDistribution] = {
        name: IntDistribution(int(search.low), int(search.high), search.log)
        if search.integer
        else FloatDistribution(search.low, search.high, search.log)
        for name, search in space.items()
    }
    sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=len(trials))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in trials:
        # Pruned and failed trials count as the worst.
        values = {name: space[name].nearest(value) for name, value in trial.values.items()}
        past = optuna.trial.create_trial(
            params=values, distributions=ranges, value=trial.score or 0
        )
        study.add_trial(past)
    return study.ask(ranges).params


def _attempt(recipe: Recipe, values: dict[str, Any], job: Job, earlier: Sequence[Trial]) -> Trial:
    trial, rivals = Trial(values), [t.curve for t in earlier if t.score is not None]
    starts_alike = recipe.base and not search_space(recipe.base)

    def watch(evidence: "Evidence", scores: dict[str, float]) -> None:
        run = evidence.method.run
        if starts_alike and run.phase == evidence.method.phases()[0]:
            return
        trial.curve.append(max([scores[DEFAULT_RULE.name], *trial.curve[-1:]]))
        if len(rivals) >= RIVALS and run.step > run.warmup_steps:
            at_this_point = [curve[: len(trial.curve)][-1] for curve in rivals]
            if trial.curve[-1] < np.quantile(at_this_point, 0.25):
                raise _HopelessError

    try:
        (tried := recipe.changed(values)).check(job.rows)
        trial.score = tried.fit(replace(job, seed=SEED, rules=(), observer=watch)).validation_score(
            job
        )
    except _HopelessError:
        trial.state = "pruned"
    except SiftrecError:
        trial.state = "failed"
    return trial
