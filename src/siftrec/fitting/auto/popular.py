"""The search among lists that are the same for everyone, such as users with no history get."""

from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

import numpy as np

from siftrec.common.component import Spec
from siftrec.common.randomness import stream
from siftrec.data.interactions import Floats, Indices
from siftrec.data.merging import merged
from siftrec.fitting.auto import families
from siftrec.fitting.auto.climbing import hill_climb
from siftrec.fitting.auto.trials import Trials, Tried, best_of
from siftrec.fitting.auto.validation import CLEAR, ValidationScorer
from siftrec.models.popularity import Popularity
from siftrec.models.recent import Recent
from siftrec.models.trending import Trending
from siftrec.scoring.query import Query
from siftrec.scoring.scorers import Popular

SHARE = 0.15  # of the budget that is left, beyond the first candidates
FEWEST_NEWCOMERS = 30


@dataclass(frozen=True, eq=False)
class ByHalves(Popular):
    """Each half of the users is scored by the counts of the other half's validation rows, so that
    no one's own targets help them. Only the search uses it."""

    both: Floats
    halves: Indices

    def scores(self, query: Query) -> Floats:
        return self.both[self.halves[query.users]]


class PopularFinds(NamedTuple):
    plain: Tried
    trending: Tried | None
    best: Tried


@dataclass(frozen=True)
class PopularLists:
    trials: Trials
    has_periods: bool
    """Whether the validation rows count as later than the training rows, for lack of times."""

    def search(self, judge: ValidationScorer) -> PopularFinds:
        trials, train = self.trials, self.trials.validation.train
        limit = trials.share(SHARE)

        def attempt(spec: Spec[Any], best: Tried | None = None) -> Tried | None:
            if self.has_periods and spec.cls is Recent:
                return self.attempt_with_periods(spec, judge)
            return trials.attempt(spec, judge, limit if best else inf, rival=best)

        def climb(start: Tried, ladders: families.Ladders) -> Tried:
            return hill_climb(start, families.usable_ladders(Popularity, ladders, train), attempt)

        plain, trending, recent = best_of(attempt(Spec.of(Popularity))), None, None
        if train.times is not None:
            starts = (attempt(Spec.of(Trending, **start)) for start in families.TRENDING_STARTS)
            trending = climb(best_of(*starts), families.TRENDING)
        # Shares of the rows stand in for a clock that the split, or the log, may not follow.
        if self.has_periods or (train.times is not None and not self.is_rolling):
            recent = hill_climb(best_of(attempt(Spec.of(Recent))), families.RECENT, attempt)
        best = climb(best_of(plain, trending, recent), families.POPULAR)
        return PopularFinds(plain, best if best.spec.cls is Trending else trending, best)

    @property
    def is_rolling(self) -> bool:
        return len(self.trials.validation.backtest.windows) > 1

    def for_newcomers(self, found: PopularFinds) -> Tried:
        """Judged by the validation users who have no history, if there are enough of them."""
        newcomers = self.trials.validation.backtest.only_histories(False)
        if len(newcomers) >= FEWEST_NEWCOMERS:
            found = self.search(self.trials.judge_of(newcomers))
        plain, best = found.plain, found.best
        is_safe = best.scores.plain.mean() >= plain.scores.plain.mean()
        return best if is_safe and best.scores.beats(plain.scores, CLEAR) else plain

    def attempt_with_periods(self, spec: Spec[Any], judge: ValidationScorer) -> Tried | None:
        rows, later = self.trials.validation.train.without_reviews(), self.trials.validation.rows
        halves = stream("halves").integers(2, size=rows.n_users)
        others = (merged(rows, later.take(halves[later.users] != n), periods=True) for n in (0, 1))
        both = np.stack([spec.build(known).solve().counts for known in others])
        cost = 4 * spec.cls.seconds(spec.config, rows)
        return self.trials.record(spec, [ByHalves(both[0], both, halves)], judge, cost)
