"""The search: the baselines, then each family of models, and then a blend."""

from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

from siftrec.common.component import Spec
from siftrec.common.threads import blas_threads
from siftrec.data.interactions import Interactions
from siftrec.fitting.auto import families
from siftrec.fitting.auto.choice import AutoOptions, Choice, Member
from siftrec.fitting.auto.families import Family, usable_ladders
from siftrec.fitting.auto.mixing import best_mix
from siftrec.fitting.auto.popular import PopularLists
from siftrec.fitting.auto.reasons import reasons
from siftrec.fitting.auto.trials import Trials, Tried, best_of, hill_climb
from siftrec.models.ease import EASE
from siftrec.models.estimator import Job
from siftrec.models.itemknn import ItemKNN
from siftrec.models.popularity import Popularity
from siftrec.models.profiles import Profiles
from siftrec.models.recent import Recent
from siftrec.models.registry import baselines_for
from siftrec.scoring.scorers import Scorer

EASE_SHARE = 0.8  # It is a baseline, so it may take most of the budget.


class Found(NamedTuple):
    choice: Choice
    solved: list[Scorer]
    """The members' scorers, and then that of the newcomers."""
    account: dict[str, Any]


class BlendSearch:
    def __init__(self, config: AutoOptions, job: Job) -> None:
        data = job.validation
        assert data
        train, rows = _readable(data.train, config), _readable(data.rows, config)
        self.config, self.train, self.repeats = config, train, job.repeats
        data = replace(data, train=train, rows=rows)
        self.trials = Trials(data, config.budget_for(train), job.threads, job.progress)
        self.judge = self.trials.judge_of(rows.take(train.has_history(rows.users)) or rows)
        self.has_periods = bool(config.refit) and train.times is None and not data.is_random

    def run(self) -> Found:
        with blas_threads(1):
            baselines = self.baselines()
            baseline = max(baselines.values(), key=lambda tried: tried.scores.plain.mean())
            lists = PopularLists(self.trials, self.has_periods)
            popular = lists.best(self.judge, baselines[Popularity])
            newcomers = lists.for_newcomers(baselines[Popularity], popular)
            # Plain neighbours can add more to a blend than tuned ones do.
            plain = filter(None, [baseline, baselines.get(ItemKNN)])
            finalists = [*plain, popular, *self.best_of_families(baselines)]
            finalists = list({tried.label: tried for tried in finalists}.values())
            mix = best_mix(self.judge, finalists)
        chosen = [*(part.tried for part in mix.parts), newcomers]
        choice = Choice(
            **self.config.model_dump() | {"budget": self.trials.budget},
            members=tuple(
                Member.of(p.tried.spec, share=p.share, weight=p.weight) for p in mix.parts
            ),
            newcomers=Member.of(newcomers.spec),
            periods=self.has_periods and any(tried.spec.cls is Recent for tried in chosen),
        )
        words = list(reasons(self.trials, self.judge, finalists, mix, newcomers))
        if choice.periods:
            words.append("For lack of times, recent takes each part of the split as a period.")
        account = {
            "reasons": words,
            "trials": self.trials.log,
            "baseline": Member.of(baseline.spec).model_dump(),
        }
        return Found(choice, [tried.scorer for tried in chosen], account)

    def baselines(self) -> dict[type, Tried]:
        """All but EASE run whatever the budget, so that there is always an answer."""
        limits = {EASE.name: self.trials.share(EASE_SHARE)}
        return {
            model: tried
            for model in baselines_for(self.train)
            if (
                tried := self.trials.attempt(
                    Spec.of(model), self.judge, limits.get(model.name, inf)
                )
            )
        }

    def best_of_families(self, baselines: dict[type, Tried]) -> list[Tried]:
        found: list[Tried] = []
        own = self.best_in(families.REPEAT, None, None) if self.repeats else None
        for family in families.FAMILIES:
            is_too_large = self.train.n_items > family.model.practical_items
            if is_too_large or (family.model is Profiles and not self.can_read_reviews()):
                continue
            leader = best_of(*found) if found else None
            found += filter(None, [self.best_in(family, baselines.get(family.model), leader)])
        return [*found, own] if own else found

    def can_read_reviews(self) -> bool:
        if self.train.texts is None and self.train.mentions is None:
            return False
        cost = Profiles.reading_seconds(self.train)
        if self.trials.spent + cost > self.trials.share(0.5):
            self.trials.skip("reading the reviews", cost)
            return False
        self.trials.spent += cost
        return True

    def best_in(self, family: Family, plain: Tried | None, leader: Tried | None) -> Tried | None:
        ladders, limit = usable_ladders(family.ladders, self.train), self.trials.share(family.share)

        def attempt(spec: Spec[Any], like: Tried | None) -> Tried | None:
            return self.trials.attempt(spec, self.judge, limit, like)

        shared = ladders.keys() & families.WEIGHTING | families.BY_TYPE.keys()
        known = leader.spec.config.model_dump(include=shared) if leader else {}
        start: Spec[Any] = Spec.of(family.model, **family.start, **known)
        is_new = not plain or start.config.model_dump() != plain.spec.config.model_dump()
        tried = attempt(start, plain) if is_new else None
        return hill_climb(best_of(plain, tried), ladders, attempt) if plain or tried else None


def _readable(rows: Interactions, config: AutoOptions) -> Interactions:
    rows = rows if config.signal else replace(rows, signal=None, clean=None, types=None)
    return rows if config.reviews else rows.without_reviews()
