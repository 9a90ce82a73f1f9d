"""Item-based nearest neighbours (Deshpande and Karypis, TOIS 2004).

    similarity(i, j) = users of both / (√(users of i · users of j) + shrink)

A user's score for j is the sum of its similarities to their items, each of which votes for its own
nearest `neighbours` only. With `activity` 1 and no shrink, it is close to the random walk RP3β
(Paudel et al., TiiS 2016).
"""

from itertools import pairwise
from typing import Annotated

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from scipy.sparse import csr_array
from torch import Tensor

from siftrec.common.compiled import compiled
from siftrec.common.options import Search
from siftrec.data.interactions import Indices, Interactions
from siftrec.models.weighting import ItemToItem, later_rows

PAIRS_AT_ONCE = 2**19


class ItemKNN(ItemToItem):
    """Items that share users with the user's own."""

    class Config(ItemToItem.Config):
        neighbours: Annotated[PositiveInt, Search(10, 1000, log=True)] = 100
        """Similar items kept for each item."""
        shrink: Annotated[NonNegativeFloat, Search(0.1, 300, log=True)] = 10
        """Damps similarities that rest on few users."""
        rarity: NonNegativeFloat = 0.5
        """The power of the users of j in the divisor. The lower, the more popular items gain."""
        activity: NonNegativeFloat = 0
        """A shared user counts as their number of rows to the power of minus this."""
        proximity: NonNegativeFloat = 0
        """Items n places apart in a history count as n + 1 to the power of minus this."""

    nearest: Tensor
    similarities: Tensor

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        shape = train.n_items, min(config.neighbours, train.n_items)
        self.register_buffer("nearest", torch.zeros(shape, dtype=torch.int32))
        self.register_buffer("similarities", torch.zeros(shape))

    def solve(self) -> None:
        rows, config, clicks = self.history, self.config, self.evidence()
        by_item = csr_array((np.arange(len(rows)), rows.items, rows.offsets), clicks.shape).tocsc()
        sizes = np.maximum(clicks.sum(0), np.float32(1e-6))
        norms, of_neighbours = np.sqrt(sizes), sizes**config.rarity
        votes = clicks.data * rows.user_counts[rows.users] ** -float(config.activity)
        votes = (votes * (clicks.data.sum(dtype=float) / votes.sum())).astype(np.float32)
        places = later_rows(rows) if config.proximity else np.zeros(len(rows), np.int64)
        nearness = np.arange(1, places.max() + 2, dtype=np.float32) ** -config.proximity
        columns = rows.users, rows.items, rows.offsets, places, votes, clicks.data
        # Blocks of items whose products hold a bounded number of pairs, however popular they are.
        pairs = most_neighbours(rows)
        cuts = np.flatnonzero(np.diff(pairs.cumsum() // PAIRS_AT_ONCE, prepend=-1, append=np.inf))
        for start, stop in pairwise(cuts):
            starts, bounds = by_item.indptr[start : stop + 1], pairs[start:stop]
            arrays = _shared(starts, by_item.data, columns, nearness, rows.n_items, bounds)
            shared = csr_array(arrays, (stop - start, rows.n_items))
            items = np.repeat(np.arange(start, stop), np.diff(shared.indptr))
            shared.data /= norms[items] * of_neighbours[shared.indices] + config.shrink
            shared.data[items == shared.indices] = 0
            kept = self.nearest[start:stop].numpy(), self.similarities[start:stop].numpy()
            _keep_largest(shared, *kept)

    def score_histories(self, histories: csr_array) -> Tensor:
        scores, entries = np.zeros(histories.shape, np.float32), histories.tocoo()
        neighbours = self.nearest.numpy(), self.similarities.numpy()
        _vote(scores, *entries.coords, entries.data, *neighbours)
        return torch.from_numpy(scores)

    @classmethod
    def memory(cls, config: Config, train: Interactions) -> float:
        return 16 * train.n_items * min(config.neighbours, train.n_items)


def most_neighbours(rows: Interactions) -> Indices:
    """For each item, a bound on the number of items that share a user with it."""
    reach = np.bincount(rows.items, rows.user_counts[rows.users], rows.n_items)
    return np.minimum(reach, rows.n_items).astype(np.int64)


@compiled
def _shared(
    starts: Indices,
    by_item: Indices,
    columns: tuple,
    nearness: np.ndarray,
    n_items: int,
    bounds: Indices,
) -> tuple[np.ndarray, np.ndarray, Indices]:
    """Some rows of XᵀX in CSR form, with each term weighed by how near its two rows are."""
    users, items, offsets, places, votes, weights = columns
    values, found = np.empty(bounds.sum(), np.float32), np.empty(bounds.sum() + 1, np.int32)
    ends, count = np.zeros(len(starts), np.int64), 0
    totals, is_new = np.zeros(n_items, np.float32), np.ones(n_items, np.bool_)
    for item in range(len(starts) - 1):
        # An item with many pairs finds its neighbours sooner by looking at every total.
        is_sparse = bounds[item] < n_items
        for row in by_item[starts[item] : starts[item + 1]]:
            vote, place, user = votes[row], places[row], users[row]
            for other in range(np.uint64(offsets[user]), np.uint64(offsets[user + 1])):
                neighbour, gap = np.uint64(items[other]), np.uint64(abs(place - places[other]))
                totals[neighbour] += vote * weights[other] * nearness[gap]
                if is_sparse:
                    found[count] = neighbour
                    count += is_new[neighbour]
                    is_new[neighbour] = False
        for column in range(0 if is_sparse else n_items):
            found[count] = column
            count += totals[column] > 0
        for entry in range(ends[item], count):
            values[entry] = totals[found[entry]]
            totals[found[entry]], is_new[found[entry]] = 0, True
        ends[item + 1] = count
    return values[:count], found[:count], ends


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
    weights: np.ndarray,
    nearest: np.ndarray,
    similarities: np.ndarray,
) -> None:
    for entry, item in enumerate(items):
        owner, weight = owners[entry], weights[entry]
        for place in range(nearest.shape[1]):
            scores[owner, np.uint32(nearest[item, place])] += weight * similarities[item, place]
