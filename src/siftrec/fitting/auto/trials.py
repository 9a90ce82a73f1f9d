"""Trying candidates on validation data, and keeping count of what that costs.

Costs are estimates. A clock would make the search depend on the machine, its load and `--jobs`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Indices, Interactions
from siftrec.evaluation.validation import Validation
from siftrec.fitting.auto.families import Ladders, move_along, value_on
from siftrec.fitting.auto.validation import CHOICE_ALPHA, STEP_ALPHA, Scores, ValidationScorer
from siftrec.fitting.recipe import Recipe
from siftrec.models.options import Progress
from siftrec.scoring.scorers import Scorer

PASSES = 2
MIXING_SHARE = 0.1
SIZES = ("dim", "neighbours")
"""These make a model larger and slower to serve, so raising one needs a clear gain."""


class Tried(NamedTuple):
    spec: Spec[Any]
    scorer: Scorer
    lists: Indices
    scores: Scores

    @property
    def label(self) -> str:
        changed = self.spec.config.model_dump(exclude_defaults=True)
        changed |= changed.pop("event_weights", {})
        values = ", ".join(f"{name}={value:g}" for name, value in changed.items())
        return f"{self.spec.name} ({values})" if values else self.spec.name


@dataclass
class Trials:
    validation: Validation
    budget: float
    threads: int
    progress: Progress | None

    def __post_init__(self) -> None:
        self.spent = MIXING_SHARE * self.budget
        self.log: list[dict[str, Any]] = []
        self.skipped: dict[str, str | None] = {}
        """For each kind of candidate, why none has run."""

    def judge_of(self, targets: Interactions) -> ValidationScorer:
        return ValidationScorer(targets, self.validation, self.budget, self.threads)

    def share(self, of_the_rest: float) -> float:
        """What will have been spent when this share of the remaining budget has gone."""
        return self.spent + of_the_rest * max(self.budget - self.spent, 0)

    def skip(self, name: str, cost: float) -> None:
        reason = f"{name} would take about {ceil(cost):,} s. Raise auto.budget to try it."
        self.skipped.setdefault(name, reason)

    def attempt(
        self, spec: Spec[Any], judge: ValidationScorer, limit: float, like: Tried | None = None
    ) -> Tried | None:
        """None if it cannot run, or would take the spending over `limit`."""
        rows, solved = (
            self.validation.train,
            like.scorer if like and _differ_in_focus(spec, like.spec) else None,
        )
        cost = self.ranking_cost(spec, judge) + (
            0 if solved else spec.cls.seconds(spec.config, rows)
        )
        if self.spent + cost > limit:
            self.skip(spec.name, cost)
            return None
        try:
            Recipe(spec).check(rows)
            model = spec.build(rows, self.threads)
            scorer = model.refocus(solved) if solved else model.solve()
        except SiftrecError as error:
            self.skipped.setdefault(spec.name, str(error))
            return None
        self.skipped[spec.name] = None
        return self.record(spec, scorer, judge, cost)

    def ranking_cost(self, spec: Spec[Any], judge: ValidationScorer) -> float:
        rows = self.validation.train
        per_user = spec.cls.seconds_per_user(spec.config, rows)
        return 0.005 + 2e-7 * len(rows) + len(judge.users) * per_user

    def record(
        self, spec: Spec[Any], scorer: Scorer, judge: ValidationScorer, cost: float
    ) -> Tried:
        """Score a solved candidate, log it and pay for it."""
        lists = judge.lists(scorer)
        tried = Tried(spec, scorer, lists, judge.of_lists(lists))
        self.spent += cost
        self.log.append(
            {
                "candidate": tried.label,
                "users": len(lists),
                "ndcg": float(tried.scores.plain.mean()),
                "graded": tried.scores.merit,
                "cost": float(cost),
            }
        )
        if self.progress:
            self.progress(min(self.spent / self.budget, 1))
        return tried


def hill_climb(
    best: Tried, ladders: Ladders, attempt: Callable[[Spec[Any], Tried], Tried | None]
) -> Tried:
    """Move one option at a time along its ladder, for as long as that gains."""
    seen = {best.spec.config.model_dump_json()}
    for name, ladder in [*ladders.items()] * PASSES:
        for direction in (1, -1):
            place = ladder.index(value_on(name, best.spec))
            for value in ladder[place::direction][1:]:
                spec = move_along(name, best.spec, value)
                if (options := spec.config.model_dump_json()) in seen:
                    break
                seen.add(options)
                tried = attempt(spec, best)
                alpha = CHOICE_ALPHA if name in SIZES and direction > 0 else STEP_ALPHA
                if not tried or not tried.scores.beats(best.scores, alpha):
                    break
                best = tried
    return best


def best_of(*tried: Tried | None) -> Tried:
    return max(filter(None, tried), key=lambda one: one.scores.merit)


def _differ_in_focus(spec: Spec[Any], other: Spec[Any]) -> bool:
    """If that is all, the one need not be solved again."""
    ours, theirs = (one.config.model_dump(exclude={"focus"}) for one in (spec, other))
    return spec.cls is other.cls and ours == theirs
