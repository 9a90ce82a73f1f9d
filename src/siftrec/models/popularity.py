"""The same list for everyone."""

from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat
from scipy.sparse import csr_array
from torch import Tensor

from siftrec.data.interactions import Interactions, Visits
from siftrec.learned.model import Solved
from siftrec.models.weighting import BySignal, signal_obstacle, strengths
from siftrec.scoring.ranking import Ranker, same_for_all


class Popularity(Solved):
    """The items with the most users."""

    class Config(BySignal):
        anonymous: NonNegativeFloat = 1
        """What an event with no user counts for."""

    counts: Tensor

    def __init__(self, config: Any, train: Interactions) -> None:
        super().__init__(config, train)
        self.register_buffer("counts", torch.zeros(train.n_items))

    @classmethod
    def obstacle(cls, config: Any, train: Interactions) -> str | None:
        return signal_obstacle(config, train)

    def solve(self) -> None:
        rows = self.history
        counts = np.bincount(rows.items, self.row_weights(), rows.n_items)
        if rows.anonymous:
            counts += np.bincount(
                rows.anonymous.items, self.visit_weights(rows.anonymous), rows.n_items
            )
        self.counts.copy_(torch.from_numpy(counts))

    def row_weights(self) -> np.ndarray:
        return strengths(self.history, self.config)

    def visit_weights(self, visits: Visits) -> np.ndarray:
        return np.full(len(visits.items), float(self.config.anonymous))

    def score_histories(self, histories: csr_array) -> Tensor:
        return self.counts.expand(histories.shape[0], -1)

    def ranker(self) -> Ranker:
        return same_for_all(self.counts)
