"""Popularity in which a row's weight halves as it ages."""

from typing import Annotated

import numpy as np
from pydantic import PositiveFloat

from siftrec.common.options import Options, Search
from siftrec.data.interactions import Interactions
from siftrec.models.popularity import Popularity


class Recent(Popularity):
    """The items that have been popular lately."""

    class Config(Options):
        half_life: Annotated[PositiveFloat, Search(0.01, 1, log=True)] = 0.1
        """A row's weight halves each time this share of all rows has come after it."""

    @classmethod
    def obstacle(cls, config: Config, train: Interactions) -> str | None:
        return "it needs times, and the data has none" if train.times is None else None

    def row_weights(self) -> np.ndarray:
        # Age counted in rows needs no unit of time, and one stray date cannot upset it.
        assert self.history.times is not None
        times = np.nan_to_num(self.history.times, nan=-np.inf)
        age = 1 - np.searchsorted(np.sort(times), times, side="right") / len(times)
        return 0.5 ** (age / self.config.half_life)
