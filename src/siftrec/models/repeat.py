"""What a user has had before, for logs in which people come back to it.

    score = (the user's events with the item, each halving every `days`)^count_power · trend^`trend`

An item's trend is its share of the same decayed events, with a tenth of the half-life.
"""

from typing import Annotated

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from siftrec.common.options import Search
from siftrec.models.weighting import BySignal, WeighsRows, weighting_of
from siftrec.scoring.scorers import Repeats
from siftrec.scoring.weighting import decayed_counts


class Repeat(WeighsRows):
    """The user's own items, by how often and how lately they had each. It needs --repeats."""

    class Config(BySignal):
        days: Annotated[PositiveFloat, Search(1, 1000, log=True)] = 90
        """An event counts for half after this many days."""
        count_power: Annotated[PositiveFloat, Search(0.25, 1)] = 1
        """The power of a pair's decayed count."""
        trend: Annotated[NonNegativeFloat, Search(0, 1)] = 0
        """The power of the item's recent popularity, by which the count is multiplied."""

    is_trend = True

    def solve(self) -> Repeats:
        rows, config, now = self.rows, self.config, self.rows.now
        recent = np.bincount(rows.items, decayed_counts(rows, config.days / 10, now), rows.n_items)
        # The mean keeps an item that nobody has had lately in its own users' lists.
        shares = (recent + 0.1 * recent.mean()) / recent.mean()
        trends = (shares**config.trend).astype(np.float32)
        return Repeats(weighting_of(rows, config), trends, now, config.days, config.count_power)
