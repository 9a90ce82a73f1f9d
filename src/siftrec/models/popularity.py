"""The same list for everyone."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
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

    def score_histories(self, histories: csr_array) -> Tensor:
        return self.counts.expand(histories.shape[0], -1)

    def ranker(self) -> Ranker:
        return same_for_all(self.counts)
