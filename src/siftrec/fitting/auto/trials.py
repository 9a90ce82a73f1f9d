"""Trying candidates on validation data, and keeping count of what that costs.

Costs are estimates. A clock would make the search depend on the machine, its load and `--jobs`.
"""

from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

from siftrec.common import memory
from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Indices
from siftrec.evaluation.backtest import Backtest
from siftrec.evaluation.validation import Validation
from siftrec.fitting.auto.choice import label_of
from siftrec.fitting.auto.validation import Scorers, Scores, ValidationScorer
from siftrec.fitting.recipe import Recipe
from siftrec.models.options import Progress

MIXING_SHARE = 0.1


class Tried(NamedTuple):
    spec: Spec[Any]
    scorers: Scorers
    lists: Indices
    scores: Scores

    @property
    def label(self) -> str:
        return label_of(self.spec)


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

    def judge_of(self, backtest: Backtest) -> ValidationScorer:
        return ValidationScorer.of(backtest, self.validation.rows, self.budget, self.threads)

    def share(self, of_the_rest: float) -> float:
        """What will have been spent when this share of the remaining budget has gone."""
        return self.spent + of_the_rest * max(self.budget - self.spent, 0)

    def skip(self, name: str, cost: float) -> None:
        reason = f"{name} would take about {ceil(cost):,} s. Raise auto.budget to try it."
        self.skipped.setdefault(name, reason)

    def attempt(
        self,
        spec: Spec[Any],
        judge: ValidationScorer,
        limit: float,
        like: Tried | None = None,
        rival: Tried | None = None,
    ) -> Tried | None:
        """None if it cannot run, would take the spending over `limit`, or soon loses to the rival.

        It is not solved again if it differs from `like` only in `focus`.
        """
        solved = like.scorers if like and _differ_in_focus(spec, like.spec) else None
        solving = 0 if solved else self.solving_cost(spec)
        if self.spent + (cost := solving + self.ranking_cost(spec, judge)) > limit:
            self.skip(spec.name, cost)
            return None
        try:
            scorers = self.solve(spec, solved)
        except SiftrecError as error:
            self.skipped.setdefault(spec.name, str(error))
            return None
        self.skipped[spec.name] = None
        return self.record(spec, scorers, judge, solving, rival)

    def times_solved(self, spec: Spec[Any]) -> int:
        backtest = self.validation.backtest
        return len(backtest.windows) if backtest.ages_fast or spec.cls.is_trend else 1

    def solve(self, spec: Spec[Any], solved: Scorers | None = None) -> Scorers:
        """The candidate at each cut-off."""
        windows, count = self.validation.backtest.windows, self.times_solved(spec)
        Recipe(spec).check(windows[0].rows)
        memory.require(count * spec.cls.memory(spec.config, windows[0].rows), spec.name)
        scorers = []
        for number, window in enumerate(windows[:count]):
            model = spec.build(window.rows, self.threads)
            scorers.append(model.refocus(solved[number]) if solved else model.solve())
        return scorers + [scorers[0].for_later_rows()] * (len(windows) - count)

    def solving_cost(self, spec: Spec[Any]) -> float:
        return self.times_solved(spec) * spec.cls.seconds(spec.config, self.validation.train)

    def ranking_cost(self, spec: Spec[Any], judge: ValidationScorer) -> float:
        per_user = spec.cls.seconds_per_user(spec.config, self.validation.train)
        return 0.004 + 0.001 * len(judge.backtest.windows) + len(judge.backtest) * per_user

    def record(
        self,
        spec: Spec[Any],
        scorers: Scorers,
        judge: ValidationScorer,
        solving_cost: float,
        rival: Tried | None = None,
    ) -> Tried | None:
        """Score a solved candidate, log it and pay for it."""
        tried = Tried(spec, scorers, *judge.race(scorers, rival and rival.scores))
        share = len(tried.lists) / len(judge.backtest)
        self.spent += (cost := solving_cost + share * self.ranking_cost(spec, judge))
        self.log.append(
            {
                "candidate": tried.label,
                "users": len(tried.lists),
                "ndcg": float(tried.scores.plain.mean()),
                "graded": tried.scores.merit,
                "cost": float(cost),
            }
        )
        if self.progress:
            self.progress(min(self.spent / self.budget, 1))
        return tried if share == 1 else None


def best_of(*tried: Tried | None) -> Tried:
    return max(filter(None, tried), key=lambda one: one.scores.merit)


def _differ_in_focus(spec: Spec[Any], other: Spec[Any]) -> bool:
    ours, theirs = (one.config.model_dump(exclude={"focus"}) for one in (spec, other))
    return spec.cls is other.cls and ours == theirs and not spec.cls.is_trend
