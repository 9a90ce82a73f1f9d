"""What a user has had before, for logs in which people come back to it.

    score = (the user's events with the item, each halving every `days`)^count_power · trend^`trend`

A pair keeps only its count and its first and last time, so its events are taken to be evenly spread
between them. An item's trend is its share of the same decayed events, with a half-life of a tenth.
"""

from functools import cached_property
from typing import Annotated

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat
from scipy.sparse import csr_array
from torch import Tensor

from siftrec.common.options import Search
from siftrec.data.interactions import Interactions
from siftrec.learned.model import Solved
from siftrec.models.weighting import BySignal, as_matrix, signal_obstacle, strengths
from siftrec.scoring.ranking import Ranker

DAY = 86_400


class Repeat(Solved):
    """The user's own items, by how often and how lately they had each. It needs --repeats."""

    class Config(BySignal):
        days: Annotated[PositiveFloat, Search(1, 1000, log=True)] = 90
        """An event counts for half after this many days."""
        count_power: Annotated[PositiveFloat, Search(0.25, 1)] = 1
        """The power of a pair's decayed count."""
        trend: Annotated[NonNegativeFloat, Search(0, 1)] = 0
        """The power of the item's recent popularity, by which the count is multiplied."""

    trends: Tensor

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        self.register_buffer("trends", torch.ones(train.n_items))

    @classmethod
    def obstacle(cls, config: Config, train: Interactions) -> str | None:
        return signal_obstacle(config, train)

    def solve(self) -> None:
        rows, config = self.history, self.config
        recent = np.bincount(rows.items, decayed_counts(rows, config.days / 10), rows.n_items)
        # The mean keeps an item that nobody has had lately in its own users' lists.
        shares = (recent + 0.1 * recent.mean()) / recent.mean()
        self.trends.copy_(torch.from_numpy(shares**config.trend))

    @cached_property
    def histories(self) -> csr_array:
        rows, config = self.history, self.config
        per_event = strengths(rows, config) / (1 if rows.weights is None else rows.event_counts)
        return as_matrix(
            rows, (per_event * decayed_counts(rows, config.days)) ** config.count_power
        )

    def score_histories(self, histories: csr_array) -> Tensor:
        return torch.from_numpy(histories.toarray()) * self.trends

    def ranker(self) -> Ranker:
        histories = self.histories
        return lambda users: self.score_histories(histories[users.numpy()])


def decayed_counts(rows: Interactions, days: float) -> np.ndarray:
    """Each row's events, each halved for every `days` before the last event of all."""
    counts, first, last = rows.event_counts, rows.times, rows.latest_times
    if first is None or last is None:
        return counts.astype(float)
    rate = np.log(2) / (days * DAY)
    gap = np.maximum(rate * (last - first) / np.maximum(counts - 1, 1), 1e-9)
    return np.exp(-rate * (last.max() - last)) * np.expm1(-gap * counts) / np.expm1(-gap)
