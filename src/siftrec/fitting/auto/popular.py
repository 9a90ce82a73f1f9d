"""The search among lists that are the same for everyone, such as users with no history get."""

from dataclasses import dataclass
from math import inf

import numpy as np
import torch
from torch import Tensor

from siftrec.common.randomness import stream
from siftrec.data.merging import merged
from siftrec.fitting.auto import costs
from siftrec.fitting.auto.blend import Member
from siftrec.fitting.auto.families import POPULAR, RECENT, solved, usable
from siftrec.fitting.auto.judge import CHOICE_ALPHA, Judge
from siftrec.fitting.auto.trials import Trials, Tried, best_of, climbed
from siftrec.fitting.recipe import Recipe
from siftrec.models.recent import Recent
from siftrec.scoring.ranking import has_history

FEWEST_NEWCOMERS = 30


@dataclass(frozen=True)
class PopularLists:
    trials: Trials
    has_periods: bool
    """Whether the validation rows count as later than the training rows, for lack of times."""

    def best(self, judge: Judge, plain: Tried) -> Tried:
        """`plain` is popularity with its defaults, as this judge scored it."""
        train = self.trials.validation.train

        def attempt(recipe: Recipe, _: Tried | None = None) -> Tried | None:
            if self.has_periods and recipe.model.cls is Recent:
                return self.attempt_with_periods(recipe, judge)
            return self.trials.attempt(recipe, judge, inf)

        best = climbed(plain, usable(POPULAR, train), attempt)
        if (self.has_periods or train.times is not None) and (start := attempt(solved(Recent))):
            best = best_of(best, climbed(start, usable(RECENT, start.model.history), attempt))
        return best

    def for_newcomers(self, plain: Tried, best: Tried) -> Tried:
        """Judged by the validation users who have no history, if there are enough of them."""
        train, rows = self.trials.validation.train, self.trials.validation.rows
        newcomers = rows.take(~has_history(rows.users, train))
        if np.count_nonzero(newcomers.user_counts) >= FEWEST_NEWCOMERS:
            masked = self.trials.validation.holdout.seen
            judge = Judge(newcomers, masked, costs.users_within(self.trials.budget, train))
            plain = self.trials.attempt(plain.recipe, judge, inf, plain) or plain
            best = self.best(judge, plain)
        is_safe = best.scores.plain.mean() >= plain.scores.plain.mean()
        return best if is_safe and best.scores.beats(plain.scores, CHOICE_ALPHA) else plain

    def attempt_with_periods(self, recipe: Recipe, judge: Judge) -> Tried:
        """Each half of the users is scored by a model that learned from the other half's
        validation rows, so no one's own targets help them."""
        rows, later = self.trials.validation.train, self.trials.validation.rows
        halves = stream("halves").integers(2, size=rows.n_users)
        models = [
            Member.of(recipe).trained(
                merged(rows.without_reviews(), later.take(halves[later.users] != n), periods=True)
            )
            for n in range(2)
        ]
        lists = torch.cat([model.ranker()(torch.zeros(1, dtype=torch.long)) for model in models])

        def ranker(users: Tensor) -> Tensor:
            return lists[halves[users.numpy()]]

        cost = 4 * costs.solving(recipe.model, rows)
        cost += costs.ranking(recipe.model, rows, len(judge.users))
        return self.trials.judged(recipe, (), models[0], ranker, judge, cost)
