"""The search among lists that are the same for everyone, such as users with no history get."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from siftrec.common.component import Spec
from siftrec.common.randomness import stream
from siftrec.data.interactions import Floats, Indices
from siftrec.data.merging import merged
from siftrec.fitting.auto.families import POPULAR, RECENT, usable_ladders
from siftrec.fitting.auto.trials import Trials, Tried, best_of, hill_climb
from siftrec.fitting.auto.validation import CHOICE_ALPHA, ValidationScorer
from siftrec.models.recent import Recent
from siftrec.scoring.query import Query
from siftrec.scoring.scorers import Popular

FEWEST_NEWCOMERS = 30


@dataclass(frozen=True, eq=False)
class ByHalves(Popular):
    """Each half of the users is scored by the counts of the other half's validation rows, so that
    no one's own targets help them. Only the search uses it."""

    both: Floats
    halves: Indices

    def scores(self, query: Query) -> Floats:
        return self.both[self.halves[query.users]]


@dataclass(frozen=True)
class PopularLists:
    trials: Trials
    has_periods: bool
    """Whether the validation rows count as later than the training rows, for lack of times."""

    def best(self, judge: ValidationScorer, plain: Tried) -> Tried:
        """`plain` is popularity with its defaults, as this judge scored it."""
        train = self.trials.validation.train

        def attempt(spec: Spec[Any], _: Tried | None = None) -> Tried | None:
            if self.has_periods and spec.cls is Recent:
                return self.attempt_with_periods(spec, judge)
            return self.trials.attempt(spec, judge, inf)

        best = hill_climb(plain, ladders := usable_ladders(POPULAR, train), attempt)
        if (self.has_periods or train.times is not None) and (start := attempt(Spec.of(Recent))):
            best = best_of(best, hill_climb(start, RECENT | ladders, attempt))
        return best

    def for_newcomers(self, plain: Tried, best: Tried) -> Tried:
        """Judged by the validation users who have no history, if there are enough of them."""
        train, rows = self.trials.validation.train, self.trials.validation.rows
        newcomers = rows.take(~train.has_history(rows.users))
        if np.count_nonzero(newcomers.user_counts) >= FEWEST_NEWCOMERS:
            judge = self.trials.judge_of(newcomers)
            plain = self.trials.attempt(plain.spec, judge, inf) or plain
            best = self.best(judge, plain)
        is_safe = best.scores.plain.mean() >= plain.scores.plain.mean()
        return best if is_safe and best.scores.beats(plain.scores, CHOICE_ALPHA) else plain

    def attempt_with_periods(self, spec: Spec[Any], judge: ValidationScorer) -> Tried:
        rows, later = self.trials.validation.train.without_reviews(), self.trials.validation.rows
        halves = stream("halves").integers(2, size=rows.n_users)
        others = (merged(rows, later.take(halves[later.users] != n), periods=True) for n in (0, 1))
        both = np.stack([spec.build(known).solve().counts for known in others])
        cost = 4 * spec.cls.seconds(spec.config, rows) + self.trials.ranking_cost(spec, judge)
        return self.trials.record(spec, ByHalves(both[0], both, halves), judge, cost)
