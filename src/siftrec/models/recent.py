"""Popularity in which a row's weight halves as it ages."""

from typing import Annotated

import numpy as np
from pydantic import PositiveFloat

from siftrec.common.options import Search
from siftrec.data.interactions import Visits
from siftrec.models.popularity import Popularity
from siftrec.models.weighting import by_age


class Recent(Popularity):
    """The items that have been popular lately."""

    class Config(Popularity.Config):
        half_life: Annotated[PositiveFloat, Search(0.01, 1, log=True)] = 0.1
        """A row's weight halves each time this share of all rows has come after it."""

    needs_times = True

    def row_weights(self) -> np.ndarray:
        return super().row_weights() * by_age(self.rows, self.config.half_life)

    def visit_weights(self, visits: Visits) -> np.ndarray:
        times = np.full(len(visits.items), np.nan) if visits.times is None else visits.times
        return super().visit_weights(visits) * by_age(self.rows, self.config.half_life, times)
