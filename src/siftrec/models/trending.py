"""What is popular now, in real units of time.

    score = Σ over the item's users of ½^(days since their last event / `days`)
            ÷ (1 + 5 · the item's age in days / `days`)^`age_power`

An item's age runs from its first event.
"""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from siftrec.common.options import Search
from siftrec.data.durations import DAY
from siftrec.data.interactions import Visits
from siftrec.models.popularity import Popularity
from siftrec.scoring.scorers import Popular

MOST_HALVINGS, OLDEST = 30, 1e6
"""Beyond so many half-lives a weight falls more slowly, so that old items keep their order."""
YOUTH = 5


class Trending(Popularity):
    """The items that are popular now, and young. For news and whatever else ages fast."""

    class Config(Popularity.Config):
        days: Annotated[PositiveFloat, Search(0.05, 500, log=True)] = 1
        """An event counts for half after this many days."""
        age_power: Annotated[NonNegativeFloat, Search(0, 2)] = 1
        """How far a young item is favoured over an old one with the same recent events."""

    needs_times = True

    def solve(self) -> Popular:
        rows, births = self.rows, np.full(self.rows.n_items, self.rows.now, float)
        for events in (rows, rows.anonymous):
            if events and events.times is not None:
                np.fmin.at(births, events.items, events.times)
        divisors = (1 + YOUTH * self.half_lives_since(births)) ** self.config.age_power
        return Popular((super().solve().counts / divisors).astype(np.float32))

    def row_weights(self) -> np.ndarray:
        return super().row_weights() * self.decay(self.rows.latest_times)

    def visit_weights(self, visits: Visits) -> np.ndarray:
        return super().visit_weights(visits) * self.decay(visits.times)

    def decay(self, times: np.ndarray | None) -> np.ndarray:
        """An event without a time is old."""
        halvings = np.fmin(np.inf if times is None else self.half_lives_since(times), OLDEST)
        slowly = np.square(np.square(MOST_HALVINGS / np.maximum(halvings, MOST_HALVINGS)))
        return np.exp2(-np.minimum(halvings, MOST_HALVINGS)) * slowly

    def half_lives_since(self, times: np.ndarray) -> np.ndarray:
        return np.maximum(self.rows.now - times, 0) / (self.config.days * DAY)


class Lift(Trending):
    """How much more popular each item is now than over the whole log. It multiplies taste.

    Each item gets one more user at the mean rate, so that a rare item's lift stays near 1.
    """

    class Config(Trending.Config):
        power: PositiveFloat = 1

    def solve(self) -> Popular:
        now, ever = super().solve(), Popularity(self.config, self.rows).solve().counts
        rate = now.counts.sum() / ever.sum()
        return replace(now, counts=((now.counts / rate + 1) / (ever + 1)) ** self.config.power)
