"""Trying candidates on validation data, and keeping count of what that costs."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Indices
from siftrec.fitting.auto import costs
from siftrec.fitting.auto.blend import Member
from siftrec.fitting.auto.families import Ladders, moved, value_on
from siftrec.fitting.auto.judge import STEP_ALPHA, Judge, Scores
from siftrec.fitting.recipe import Recipe
from siftrec.learned.model import Model
from siftrec.learned.training.loop import Progress, train
from siftrec.learned.training.rules import DEFAULT_RULE
from siftrec.learned.training.validation import Validation
from siftrec.models.options import TrainingOptions
from siftrec.scoring.ranking import Ranker

PASSES = 2
MIXING_SHARE = 0.1


class Tried(NamedTuple):
    recipe: Recipe
    member: Member
    model: Model
    ranker: Ranker
    lists: Indices
    scores: Scores

    @property
    def label(self) -> str:
        model, lengths = self.recipe.model, self.member.lengths
        if lengths:
            return f"{model.name} with {self.member.method}, epoch {sum(lengths):g}"
        changed = model.config.model_dump(exclude_defaults=True)
        changed |= changed.pop("event_weights", {})
        values = ", ".join(f"{name}={value:g}" for name, value in changed.items())
        return f"{model.name} ({values})" if values else model.name


Attempt = Callable[[Recipe, Tried], Tried | None]


@dataclass
class Trials:
    validation: Validation
    budget: float
    seed: int
    progress: Progress | None

    def __post_init__(self) -> None:
        self.spent = MIXING_SHARE * self.budget
        self.log: list[dict[str, Any]] = []
        self.skipped: dict[str, str | None] = {}
        """For each kind of candidate, why none has run."""

    def share(self, of_the_rest: float) -> float:
        """What will have been spent when this share of the remaining budget has gone."""
        return self.spent + of_the_rest * max(self.budget - self.spent, 0)

    def skip(self, name: str, cost: float) -> None:
        reason = f"{name} would take about {ceil(cost):,} s. Raise auto.budget to try it."
        self.skipped.setdefault(name, reason)

    def attempt(
        self, recipe: Recipe, judge: Judge, limit: float, like: Tried | None = None
    ) -> Tried | None:
        """None if it cannot run, or would take the spending over `limit`."""
        spec, rows = recipe.model, self.validation.train
        if like and not _solves_alike(recipe, like.recipe):
            like = None
        name = f"{spec.name} with {recipe.method.name}" if recipe.has_epochs else spec.name
        cost = costs.ranking(spec, rows, len(judge.users))
        cost += 0 if like else costs.solving(spec, rows)
        if self.spent + cost > limit:
            self.skip(name, cost)
            return None
        try:
            model, lengths = (_copied(recipe, like), ()) if like else self._trained(recipe)
        except SiftrecError as error:
            self.skipped.setdefault(name, str(error))
            return None
        self.skipped[name] = None
        return self.judged(recipe, lengths, model, model.ranker(), judge, cost)

    def _trained(self, recipe: Recipe) -> tuple[Model, tuple[float, ...]]:
        validation = self.validation
        recipe.check(validation.train)
        trained = train(
            recipe, validation.train, TrainingOptions(), self.seed, validation=validation
        )
        trained.choose(DEFAULT_RULE.name)
        return trained.model, trained.lengths(DEFAULT_RULE.name)

    def judged(
        self,
        recipe: Recipe,
        lengths: tuple[float, ...],
        model: Model,
        ranker: Ranker,
        judge: Judge,
        cost: float,
    ) -> Tried:
        """Score a trained candidate, log it and pay for it."""
        lists = judge.lists(ranker)
        scores = judge.of_lists(lists)
        tried = Tried(recipe, Member.of(recipe, lengths), model, ranker, lists, scores)
        self.spent += cost
        self.log.append(
            {
                "candidate": tried.label,
                "users": len(lists),
                "ndcg": float(scores.plain.mean()),
                "graded": scores.merit,
                "cost": float(cost),
            }
        )
        if self.progress:
            self.progress(min(self.spent / self.budget, 1))
        return tried


def climbed(best: Tried, ladders: Ladders, attempt: Attempt) -> Tried:
    """Move one option at a time along its ladder, for as long as that gains."""
    seen = {best.recipe.model.config.model_dump_json()}
    for name, ladder in [*ladders.items()] * PASSES:
        for direction in (1, -1):
            place = ladder.index(value_on(name, best.recipe))
            for value in ladder[place::direction][1:]:
                recipe = moved(best.recipe, name, value)
                if (options := recipe.model.config.model_dump_json()) in seen:
                    break
                seen.add(options)
                tried = attempt(recipe, best)
                if not tried or not tried.scores.beats(best.scores, STEP_ALPHA):
                    break
                best = tried
    return best


def best_of(*tried: Tried | None) -> Tried:
    return max(filter(None, tried), key=lambda one: one.scores.merit)


def _solves_alike(recipe: Recipe, other: Recipe) -> bool:
    unread = set(getattr(recipe.model.cls, "scoring_options", ()))
    ours, theirs = (r.model.config.model_dump(exclude=unread) for r in (recipe, other))
    return recipe.model.cls is other.model.cls and ours == theirs


def _copied(recipe: Recipe, like: Tried) -> Model:
    model: Model = recipe.model.build(like.model.history)
    model.load_state_dict(like.model.state_dict(), assign=True)
    return model.eval()
