"""The search: the yardsticks, then each family of models, then learned ones, and then a blend."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from siftrec.data.interactions import Interactions
from siftrec.data.merging import merged
from siftrec.fitting.auto import costs, families
from siftrec.fitting.auto.blend import Blend, Member, with_newcomers
from siftrec.fitting.auto.families import FEWEST_EPOCHS, MOST_EPOCHS, Family, solved, usable
from siftrec.fitting.auto.judge import CHOICE_ALPHA, Judge
from siftrec.fitting.auto.mixing import Part, mixed, ranker_of
from siftrec.fitting.auto.popular import PopularLists
from siftrec.fitting.auto.reasons import reasons
from siftrec.fitting.auto.trials import Trials, Tried, best_of, climbed
from siftrec.fitting.recipe import Recipe, yardsticks_for
from siftrec.learned.method import ERM
from siftrec.learned.methods.rce import RCE
from siftrec.learned.methods.weighted import Weighted
from siftrec.learned.training.isolation import isolated
from siftrec.learned.training.loop import Progress
from siftrec.learned.training.validation import Validation
from siftrec.models.auto import Auto
from siftrec.models.ease import EASE
from siftrec.models.itemknn import ItemKNN
from siftrec.models.popularity import Popularity
from siftrec.models.profiles import Profiles
from siftrec.models.recent import Recent
from siftrec.models.repeat import Repeat
from siftrec.scoring.ranking import has_history

EASE_SHARE = 0.8  # It is a yardstick, so it may take most of the budget.
LEARNED_SHARE = 0.5


@dataclass(frozen=True)
class Found:
    blend: Blend
    validation: float
    """As `Validation.score`, from before any validation row was learned."""
    reasons: list[str]
    trials: list[dict[str, Any]]

    @property
    def account(self) -> dict[str, Any]:
        """For a model's card, and a run's findings."""
        return {"reasons": self.reasons, "trials": self.trials}


def search(
    config: Auto.Config, validation: Validation, seed: int, progress: Progress | None = None
) -> Found:
    with isolated():
        found = Search(config, validation, seed, progress).run()
    if not config.refit:
        return found
    chosen = found.blend.config
    rows = merged(validation.train, validation.rows, validation.aside, periods=chosen.periods)
    return replace(found, blend=solved_blend(chosen, rows.positives()))


def solved_blend(config: Blend.Config, rows: Interactions) -> Blend:
    with isolated():
        blend = Blend(config, rows)
        blend.solve()
    return blend.eval()


def unsearched(config: Auto.Config, repeats: bool) -> Blend.Config:
    """For a log with nothing to validate on: neighbours, which need no tuning to be sensible."""
    neighbours, popular = Member.of(solved(ItemKNN)), Member.of(solved(Popularity))
    members = (neighbours, Member.of(solved(Repeat))) if repeats else (neighbours,)
    known = {"newcomers": popular, "yardstick": neighbours, "periods": False, "seed": 0}
    return Blend.Config.parse(config.model_dump() | known | {"members": members})


class Search:
    def __init__(
        self, config: Auto.Config, validation: Validation, seed: int, progress: Progress | None
    ) -> None:
        train, rows = _readable(validation.train, config), _readable(validation.rows, config)
        holdout = replace(validation.holdout, targets=_readable(validation.holdout.targets, config))
        self.config, self.seed, self.train = config, seed, train
        self.validation = replace(validation, train=train, rows=rows, holdout=holdout)
        self.budget = config.budget or costs.default_budget(train)
        self.trials = Trials(self.validation, self.budget, seed, progress)
        known = rows.take(has_history(rows.users, train))
        self.judge = Judge(known or rows, holdout.seen, costs.users_within(self.budget, train))
        self.has_periods = bool(config.refit) and train.times is None and not validation.is_random

    def run(self) -> Found:
        yardsticks = self.yardsticks()
        yardstick = max(yardsticks.values(), key=lambda tried: tried.scores.plain.mean())
        lists = PopularLists(self.trials, self.has_periods)
        popular = lists.best(self.judge, yardsticks[Popularity])
        newcomers = lists.for_newcomers(yardsticks[Popularity], popular)
        personal = self.best_of_families(yardsticks)
        # Plain neighbours can add more to a blend than tuned ones do.
        plain = filter(None, [yardstick, yardsticks.get(ItemKNN)])
        finalists = [*plain, popular, *personal, *self.learned(personal, popular)]
        finalists = list({tried.label: tried for tried in finalists}.values())
        mix = mixed(self.judge, finalists)
        ranker = with_newcomers(ranker_of(mix.parts), newcomers.ranker, self.train)
        score = self.validation.score(ranker)
        words = list(reasons(self.trials, self.judge, finalists, mix, newcomers))
        config = self.described(mix.parts, newcomers, yardstick)
        if config.periods:
            words.append("For lack of times, recent takes each part of the split as a period.")
        blend = Blend(config, self.train)
        if not config.refit:  # Otherwise these models' memory is freed for their successors.
            blend.adopt([part.tried.model for part in mix.parts], newcomers.model)
        return Found(blend.eval(), score, words, self.trials.log)

    def yardsticks(self) -> dict[type, Tried]:
        """All but EASE run whatever the budget, so that there is always an answer."""
        limits = {Popularity: inf, Recent: inf, ItemKNN: inf, EASE: self.trials.share(EASE_SHARE)}
        return {
            model: tried
            for model, limit in limits.items()
            if model in yardsticks_for(self.train)
            if (tried := self.trials.attempt(solved(model), self.judge, limit))
        }

    def best_of_families(self, yardsticks: dict[type, Tried]) -> list[Tried]:
        found: list[Tried] = []
        own = self.best_in(families.REPEAT, None, None) if self.validation.repeats else None
        for family in families.FAMILIES:
            is_too_large = self.train.n_items > family.model.practical_items
            if is_too_large or (family.model is Profiles and not self.can_read_reviews()):
                continue
            leader = best_of(*found) if found else None
            found += filter(None, [self.best_in(family, yardsticks.get(family.model), leader)])
        return [*found, own] if own else found

    def can_read_reviews(self) -> bool:
        if self.train.texts is None and self.train.mentions is None:
            return False
        if self.trials.spent + (cost := costs.reading(self.train)) > self.trials.share(0.5):
            self.trials.skip("reading the reviews", cost)
            return False
        self.trials.spent += cost
        return True

    def best_in(self, family: Family, plain: Tried | None, leader: Tried | None) -> Tried | None:
        ladders, limit = usable(family.ladders, self.train), self.trials.share(family.share)

        def attempt(recipe: Recipe, like: Tried | None) -> Tried | None:
            return self.trials.attempt(recipe, self.judge, limit, like)

        shared = ladders.keys() & families.WEIGHTING | families.BY_TYPE.keys()
        known = leader.recipe.model.config.model_dump(include=shared) if leader else {}
        start = solved(family.model, **known)
        is_new = not plain or start.model.config.model_dump() != plain.member.options
        tried = attempt(start, plain) if is_new else None
        return climbed(best_of(plain, tried), ladders, attempt) if plain or tried else None

    def learned(self, personal: list[Tried], popular: Tried) -> Iterator[Tried]:
        """BPR with and without denoising, each for as many epochs as its share affords."""
        leader = best_of(popular, *personal)
        if not leader.scores.beats(popular.scores, CHOICE_ALPHA):
            self.trials.skipped["bpr"] = "learned models, as histories helped no simple one."
            return
        share = min(self.budget - self.trials.spent, LEARNED_SHARE * self.budget) / 2
        cost = costs.solving(families.learned(ERM, MOST_EPOCHS).model, self.train) / MOST_EPOCHS
        epochs = min(max(int(0.9 * share / cost), FEWEST_EPOCHS), MOST_EPOCHS)
        by_signal = leader.member.options["signal_power"] and self.train.signal is not None
        for method in (Weighted if by_signal or self.train.weights is not None else ERM, RCE):
            recipe = families.learned(method, epochs)
            if tried := self.trials.attempt(recipe, self.judge, self.budget):
                yield tried

    def described(self, parts: list[Part], newcomers: Tried, yardstick: Tried) -> Blend.Config:
        members = [
            tried.member.model_copy(update={"share": share, "weight": weight})
            for tried, share, weight in parts
        ]
        names = {member.model for member in (*members, newcomers.member)}
        return Blend.Config(
            **self.config.model_dump() | {"budget": self.budget},
            members=tuple(members),
            newcomers=newcomers.member,
            yardstick=yardstick.member,
            periods=self.has_periods and Recent.name in names,
            seed=self.seed,
        )


def _readable(rows: Interactions, config: Auto.Config) -> Interactions:
    rows = rows if config.signal else replace(rows, signal=None, clean=None, types=None)
    return rows if config.reviews else rows.without_reviews()
