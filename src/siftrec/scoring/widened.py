"""A scorer at a later cut-off of a backtest, when the catalogue has grown."""

from dataclasses import dataclass, replace

import numpy as np

from siftrec.data.interactions import Floats
from siftrec.scoring.query import Query
from siftrec.scoring.scorers import Scorer


@dataclass(frozen=True, eq=False)
class Widened(Scorer):
    scorer: Scorer
    n_items: int
    """How many items it knows. The others are left out of histories."""
    fill: float
    """The score of the others."""

    def scores(self, query: Query) -> Floats:
        narrow = replace(query)
        vars(narrow)["history"] = query.history.within_items(self.n_items)
        scores = np.empty((len(query.users), query.rows.n_items), np.float32)
        scores[:, : self.n_items], scores[:, self.n_items :] = self.scorer.scores(narrow), self.fill
        return scores

    @property
    def relates_items(self) -> bool:
        return self.scorer.relates_items

    @property
    def rank(self) -> int:
        return self.scorer.rank
