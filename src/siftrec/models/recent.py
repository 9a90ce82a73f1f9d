"""Popularity in which a row's weight halves as it ages."""

from typing import Annotated

import numpy as np
from pydantic import PositiveFloat

from siftrec.common.options import Search
from siftrec.data.interactions import Interactions, Visits
from siftrec.models.popularity import Popularity
from siftrec.models.weighting import by_age

NEEDS_TIMES = "it needs times, and the data has none"


class Recent(Popularity):
    """The items that have been popular lately."""

    class Config(Popularity.Config):
        half_life: Annotated[PositiveFloat, Search(0.01, 1, log=True)] = 0.1
        """A row's weight halves each time this share of all rows has come after it."""

    @classmethod
    def obstacle(cls, config: Config, train: Interactions) -> str | None:
        if train.times is None:
            return NEEDS_TIMES
        return super().obstacle(config, train)

    def row_weights(self) -> np.ndarray:
        return super().row_weights() * by_age(self.rows, self.config.half_life)

    def visit_weights(self, visits: Visits) -> np.ndarray:
        times = np.full(len(visits.items), np.nan) if visits.times is None else visits.times
        return super().visit_weights(visits) * by_age(self.rows, self.config.half_life, times)
