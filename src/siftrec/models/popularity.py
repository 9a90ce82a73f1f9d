"""The same list for everyone."""

import numpy as np
from pydantic import NonNegativeFloat

from siftrec.data.interactions import Visits
from siftrec.models.weighting import BySignal, WeighsRows, weighting_of
from siftrec.scoring.scorers import Popular


class Popularity(WeighsRows):
    """The items with the most users."""

    class Config(BySignal):
        anonymous: NonNegativeFloat = 1
        """What an event with no user counts for."""

    is_trend = True

    def solve(self) -> Popular:
        rows, visits = self.rows, self.rows.anonymous
        counts = np.bincount(rows.items, self.row_weights(), rows.n_items)
        if visits:
            counts += np.bincount(visits.items, self.visit_weights(visits), rows.n_items)
        return Popular(counts.astype(np.float32))

    def row_weights(self) -> np.ndarray:
        return weighting_of(self.rows, self.config).strengths(self.rows)

    def visit_weights(self, visits: Visits) -> np.ndarray:
        return np.full(len(visits.items), float(self.config.anonymous))
