"""The training and validation rows, which are all that an estimator is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Interactions
from siftrec.data.split import Parts
from siftrec.evaluation.backtest import Backtest
from siftrec.evaluation.holdout import Holdout
from siftrec.scoring.ranking import Ranker

DEPTH = 100
"""Validation lists are long, because few hits in short ones would make the choice noisy."""
FEWEST_USERS = 1000
USERS_ACROSS_MODELS = 10_000
MOST_SCORES = 4 * 10**9
"""On a large catalogue, a model is validated and tested on so many scores, of fewer users."""


@dataclass(frozen=True, eq=False)
class Validation:
    train: Interactions
    rows: Interactions
    holdout: Holdout
    """The validation part as one period, by which epochs are chosen."""
    backtest: Backtest
    """The same part by cut-off, with users who have no history too."""
    serves_popular: bool = True
    is_random: bool = False
    aside: Interactions | None = None
    """As in `Parts`."""

    @staticmethod
    def targets(parts: Parts) -> Interactions:
        """A user who is served popular items scores the same at every epoch, and is left out."""
        rows = parts.valid
        return rows.take(parts.train.has_history(rows.users)) if parts.serves_popular else rows

    @classmethod
    def check(cls, parts: Parts) -> None:
        if not len(cls.targets(parts)):
            raise SiftrecError(
                "No validation row is a new item for a user with training rows, so nothing can be "
                "chosen on validation data. Try another --split."
            )

    @classmethod
    def of(cls, parts: Parts) -> Self:
        cls.check(parts)
        holdout = Holdout(cls.targets(parts), parts.masked_in_valid)
        protocol = parts.serves_popular, parts.is_random, parts.aside
        return cls(parts.train, parts.valid, holdout, Backtest.of_validation(parts), *protocol)

    def only_clean(self) -> Self:
        """With the clean rows as the targets of `backtest`, if any row is clean."""
        return replace(self, backtest=self.backtest.only_clean() or self.backtest)

    def score(self, rankers: Callable[[Backtest], Iterable[Ranker]], threads: int = 1) -> float:
        """NDCG@100 on users who are the same for every model, by which models are compared."""
        backtest = self.backtest.only_histories() if self.serves_popular else self.backtest
        backtest = backtest.sample(min(USERS_ACROSS_MODELS, affordable_lists(self.train)))
        lists = backtest.lists(rankers(backtest), DEPTH, threads).items
        return float(backtest.metrics(lists, [DEPTH])[f"ndcg@{DEPTH}"].mean())


def affordable_lists(rows: Interactions) -> int:
    return max(MOST_SCORES // rows.n_items, FEWEST_USERS)
