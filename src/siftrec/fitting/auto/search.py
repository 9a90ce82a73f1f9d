"""The search: the baselines, a good start for each family of models, steps from those, a blend."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from siftrec.common.component import Spec
from siftrec.fitting.auto import families
from siftrec.fitting.auto.baselines import Baselines
from siftrec.fitting.auto.choice import AutoOptions, Choice, Member
from siftrec.fitting.auto.climbing import hill_climb
from siftrec.fitting.auto.families import Family, Ladders, usable_ladders, within_size
from siftrec.fitting.auto.mixing import best_mix
from siftrec.fitting.auto.reasons import reasons
from siftrec.fitting.auto.trials import Tried, best_of
from siftrec.fitting.auto.validation import STEP, ValidationScorer
from siftrec.models.estimator import Job
from siftrec.models.profiles import Profiles
from siftrec.models.recent import Recent
from siftrec.models.trending import Lift
from siftrec.scoring.scorers import Popular, Scorer

# Each is a share of the budget that is left.
LIFT_SHARE, FIRST_SHARE, START_SHARE, CLIMB_SHARE = 0.15, 0.3, 0.65, 0.4


class Found(NamedTuple):
    choice: Choice
    solved: list[Scorer]
    """The members' scorers."""
    account: dict[str, Any]


class BlendSearch:
    def __init__(self, config: AutoOptions, job: Job) -> None:
        self.config, self.repeats, self.baselines = config, job.repeats, Baselines(config, job)
        self.trials, self.judge = self.baselines.trials, self.baselines.judge
        self.train = self.trials.validation.train
        self.lift: Spec[Any] | None = None

    def run(self) -> Found:
        baselines, has_periods = self.baselines, self.baselines.lists.has_periods
        newcomers = baselines.lists.for_newcomers(baselines.popular)
        finalists = [baselines.popular.best, *self.best_of_families()]
        mix = best_mix(self.judge, finalists, baselines.best)
        chosen, lift = [part.tried for part in mix.parts], None if mix.is_baseline else self.lift
        choice = Choice(
            **self.config.model_dump() | {"budget": self.trials.budget},
            members=tuple(
                Member.of(p.tried.spec, share=p.share, weight=p.weight) for p in mix.parts
            ),
            newcomers=Member.of(newcomers.spec),
            lift=lift and lift.config,
            periods=has_periods and any(t.spec.cls is Recent for t in (*chosen, newcomers)),
        )
        account = {
            "reasons": list(reasons(baselines, finalists, mix, choice)),
            "trials": self.trials.log,
            "baseline": Member.of(baselines.best.spec).model_dump(),
        }
        return Found(choice, [tried.scorers[0] for tried in chosen], account)

    def best_of_families(self) -> list[Tried]:
        """Every family gets a good start before any is improved. The best are improved first."""
        found, started, known = [], [], {}
        if self.repeats and (own := self.start(families.REPEAT, {})):
            found.append(self.climb(families.REPEAT.ladders, own, LIFT_SHARE))
        if first := self.start(families.FIRST, {}):
            first = self.climb(families.SHARED, self.with_trend(first), FIRST_SHARE, settles=False)
            started.append((families.FIRST.ladders, first))
            known = first.spec.config.model_dump(include=set(families.SHARED))
        for family in filter(self.suits, families.FAMILIES):
            if tried := self.start(family, known):
                started.append((family.ladders, tried))
        self.baselines.plain.clear()  # Their memory is freed.
        started.sort(key=lambda pair: pair[1].scores.merit)
        while started:
            found.append(self.climb(*started.pop(), CLIMB_SHARE if started else 1))
        return found

    def suits(self, family: Family) -> bool:
        if family.model is not Profiles:
            return self.train.n_items <= family.model.practical_items
        if self.train.texts is None and self.train.mentions is None:
            return False
        cost = Profiles.reading_seconds(self.train) * self.trials.times_solved(Spec.of(Profiles))
        if self.trials.spent + cost > self.trials.share(START_SHARE):
            self.trials.skip("reading the reviews", cost)
            return False
        self.trials.spent += cost
        return True

    def start(self, family: Family, known: dict[str, Any]) -> Tried | None:
        """The largest start that the budget affords, with the values `known` to be good."""
        shared = family.ladders.keys() | families.BY_TYPE.keys()
        specs = family.starts(self.train, **{n: v for n, v in known.items() if n in shared})
        plain, limit = self.baselines.plain.get(family.model), self.trials.share(START_SHARE)
        if plain and plain.spec.config.model_dump() == specs[0].config.model_dump():
            return self.rescored(plain)
        tries = (self.trials.attempt(spec, self.judge, limit, plain) for spec in specs)
        found = [next(filter(None, tries), None), plain and self.rescored(plain)]
        return best_of(*found) if any(found) else None

    def rescored(self, plain: Tried) -> Tried | None:
        """A baseline, under any trend that was found after it."""
        return self.trials.record(plain.spec, plain.scorers, self.judge, 0) if self.lift else plain

    def climb(self, ladders: Ladders, start: Tried, share: float, settles: bool = True) -> Tried:
        ladders, limit = (
            usable_ladders(start.spec.cls, ladders, self.train),
            self.trials.share(share),
        )

        def attempt(spec: Spec[Any], best: Tried) -> Tried | None:
            return self.trials.attempt(spec, self.judge, limit, like=best, rival=best)

        return hill_climb(start, within_size(ladders, start.spec, self.train), attempt, settles)

    def with_trend(self, taste: Tried) -> Tried:
        """Find the trend that best multiplies this model. Every later model is judged with it."""
        if not (trending := self.baselines.popular.trending):
            return taste
        trials, limit = self.trials, self.trials.share(LIFT_SHARE)

        def judge_with(lift: Spec[Any]) -> ValidationScorer:
            lifts = cast(Sequence[Popular], trials.solve(lift))
            return replace(self.judge, lifts=[scorer.counts for scorer in lifts])

        def attempt(lift: Spec[Any], best: Tried | None = None) -> Tried | None:
            if best and trials.spent > limit:
                return None
            return trials.record(
                lift, taste.scorers, judge_with(lift), trials.solving_cost(lift), best
            )

        start: Spec[Any] = Spec.of(Lift, **trending.spec.config.model_dump(), power=0.5)
        best = hill_climb(best_of(attempt(start)), families.LIFT, attempt, settles=True)
        if not best.scores.beats(taste.scores, STEP):
            return taste
        self.lift, self.judge = best.spec, judge_with(best.spec)
        return best._replace(spec=taste.spec)
