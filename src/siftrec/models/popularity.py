"""The same list for everyone."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from siftrec.core.model import Solved
from siftrec.data.interactions import Interactions
from siftrec.evaluation.ranking import Ranker, same_for_all


class Popularity(Solved):
    """The items with the most users."""

    counts: Tensor

    def __init__(self, config: Any, train: Interactions) -> None:
        super().__init__(config, train)
        self.register_buffer("counts", torch.zeros(train.n_items))

    def solve(self) -> None:
        counts = np.bincount(self.history.items, self.row_weights(), self.history.n_items)
        self.counts.copy_(torch.from_numpy(counts))

    def row_weights(self) -> np.ndarray | None:
        return None

    def ranker(self) -> Ranker:
        return same_for_all(self.counts)
