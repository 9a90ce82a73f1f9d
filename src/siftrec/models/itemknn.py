"""Item-based nearest neighbours (Deshpande and Karypis, TOIS 2004).

    similarity(i, j) = users of both / (√(users of i · users of j) + shrink)

A user's score for j is the sum of its similarities to their items, each of which votes for its own
nearest `neighbours` only.
"""

from itertools import pairwise, starmap
from typing import Annotated

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from scipy.sparse import csr_array
from torch import Tensor

from siftrec.common.compiled import compiled
from siftrec.common.options import Options, Search
from siftrec.core.model import Solved
from siftrec.data.interactions import Interactions
from siftrec.evaluation.ranking import Ranker

PAIRS_AT_ONCE = 2**24


class ItemKNN(Solved):
    """Items that share users with the user's own."""

    class Config(Options):
        neighbours: Annotated[PositiveInt, Search(10, 1000, log=True)] = 100
        """Similar items kept for each item."""
        shrink: Annotated[NonNegativeFloat, Search(0.1, 300, log=True)] = 10
        """Damps similarities that rest on few users."""

    nearest: Tensor
    similarities: Tensor

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        shape = train.n_items, min(config.neighbours, train.n_items)
        self.register_buffer("nearest", torch.zeros(shape, dtype=torch.int32))
        self.register_buffer("similarities", torch.zeros(shape))

    def solve(self) -> None:
        clicks, n_items = self.history.matrix, self.history.n_items
        by_item = clicks.T.tocsr()
        norms = np.sqrt(self.history.item_counts, dtype=np.float32)
        # Blocks of items whose products hold a bounded number of pairs, however popular they are.
        pairs = np.minimum(by_item @ self.history.user_counts, n_items).cumsum()
        cuts = np.flatnonzero(np.diff(pairs // PAIRS_AT_ONCE, prepend=-1, append=np.inf))
        for block in starmap(slice, pairwise(cuts)):
            shared = by_item[block] @ clicks
            items = np.repeat(np.arange(n_items)[block], np.diff(shared.indptr))
            shared.data /= norms[items] * norms[shared.indices] + self.config.shrink
            shared.data[items == shared.indices] = 0
            _keep_largest(shared, self.nearest[block].numpy(), self.similarities[block].numpy())

    def score_histories(self, histories: csr_array) -> Tensor:
        scores = np.zeros(histories.shape, np.float32)
        _vote(scores, *histories.nonzero(), self.nearest.numpy(), self.similarities.numpy())
        return torch.from_numpy(scores)

    def ranker(self) -> Ranker:
        return lambda users: self.score_histories(self.history.matrix[users.numpy()])

    @classmethod
    def memory(cls, config: Config, train: Interactions) -> float:
        return 16 * train.n_items * min(config.neighbours, train.n_items)


def _keep_largest(matrix: csr_array, columns: np.ndarray, values: np.ndarray) -> None:
    # A positive float's bits sort as it does; the low half breaks ties for the lower column.
    keys = -(matrix.data.view(np.int32).astype(np.int64) << 32) + matrix.indices
    for row, (start, stop) in enumerate(pairwise(matrix.indptr)):
        if kept := min(stop - start, columns.shape[1]):
            best = start + keys[start:stop].argpartition(kept - 1)[:kept]
            columns[row, :kept], values[row, :kept] = matrix.indices[best], matrix.data[best]


@compiled
def _vote(
    scores: np.ndarray,
    owners: np.ndarray,
    items: np.ndarray,
    nearest: np.ndarray,
    similarities: np.ndarray,
) -> None:
    for entry, item in enumerate(items):
        for place in range(nearest.shape[1]):
            scores[owners[entry], nearest[item, place]] += similarities[item, place]
