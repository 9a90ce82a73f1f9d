"""Item-based nearest neighbours (Deshpande and Karypis, TOIS 2004).

    similarity(i, j) = users of both / (√(users of i · users of j) + shrink)

A user's score for j is the sum of its similarities to their items, each of which votes for its own
nearest `neighbours` only. With `activity` 1 and no shrink, it is close to the random walk RP3β
(Paudel et al., TiiS 2016).
"""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from siftrec.common.compiled import compiled
from siftrec.common.options import Search
from siftrec.common.threads import even_spans, in_parallel
from siftrec.data.interactions import Floats, Indices, Interactions
from siftrec.models.weighting import ItemToItem, by_activity
from siftrec.scoring.scorers import Neighbours


class ByOrder(ItemToItem.Config):
    proximity: Annotated[NonNegativeFloat, Search(0, 2)] = 0
    """Items n places apart in a history count as n + 1 to the power of minus this."""
    direction: Annotated[float, Field(ge=0, le=1), Search(0, 1)] = 0
    """An item's vote for one that came before it is cut by this share."""


class ItemKNN(ItemToItem):
    """Items that share users with the user's own."""

    class Config(ByOrder):
        neighbours: Annotated[PositiveInt, Search(10, 1000, log=True)] = 100
        """Similar items kept for each item."""
        shrink: Annotated[NonNegativeFloat, Search(0.1, 300, log=True)] = 10
        """Damps similarities that rest on few users."""
        rarity: Annotated[NonNegativeFloat, Search(0, 0.5)] = 0.5
        """The power of the users of j in the divisor. The lower, the more popular items gain."""
        activity: NonNegativeFloat = 0
        """A shared user counts as their number of rows to the power of minus this."""

    def solve(self) -> Neighbours:
        rows, config, weights = self.rows, self.config, self.evidence().data
        by_item = rows.matrix_of(np.arange(len(rows))).tocsc()
        sizes = np.maximum(np.bincount(rows.items, weights, rows.n_items), 1e-6).astype(np.float32)
        votes = weights * by_activity(rows, config.activity)
        votes = (votes * (weights.sum(dtype=float) / votes.sum())).astype(np.float32)
        is_ordered = config.proximity or config.direction
        places = rows.later_rows if is_ordered else np.zeros(len(rows), np.int64)
        gaps = np.arange(-places.max(), places.max() + 1, dtype=np.float32)
        nearness = (1 + abs(gaps)) ** -config.proximity
        nearness[gaps < 0] *= 1 - config.direction
        columns = rows.users, rows.items, rows.offsets, places, votes, weights
        divisors = np.sqrt(sizes), sizes**config.rarity, np.float32(config.shrink)
        shape = rows.n_items, min(config.neighbours, rows.n_items)
        nearest, similarities = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        pairs = _reach(rows)

        def find(span: slice) -> None:
            entries = by_item.indptr, by_item.data, pairs
            found = nearest, similarities
            _find_nearest(span.start, span.stop, entries, columns, nearness, divisors, found)

        in_parallel(find, even_spans(pairs, self.threads), self.threads)
        return Neighbours(self.weighting, nearest, similarities)

    @classmethod
    def memory(cls, config: Config, train: Interactions) -> float:
        return 8 * train.n_items * min(config.neighbours, train.n_items) + 50 * len(train)

    @classmethod
    def seconds(cls, config: Config, train: Interactions) -> float:
        candidates = float(np.minimum(_reach(train), train.n_items).sum())
        per_candidate = 2.5e-9 + 1.2e-13 * min(train.n_items, 200_000)  # They leave the cache.
        per_row_and_item = 5e-8 * len(train) + 5e-7 * train.n_items
        return per_row_and_item + 2e-9 * shared_pairs(train) + per_candidate * candidates

    @classmethod
    def seconds_per_user(cls, config: Config, train: Interactions) -> float:
        votes = config.neighbours * len(train) / train.n_users
        return super().seconds_per_user(config, train) + 1e-9 * votes


def shared_pairs(rows: Interactions) -> float:
    """The number of terms in XᵀX."""
    return float((rows.user_counts.astype(float) ** 2).sum())


def _reach(rows: Interactions) -> np.ndarray:
    """For each item, the number of terms in its row of XᵀX."""
    return np.bincount(rows.items, rows.user_counts[rows.users], rows.n_items)


@compiled
def _find_nearest(
    first: int,
    last: int,
    by_item: tuple,
    columns: tuple,
    nearness: Floats,
    divisors: tuple,
    found: tuple,
) -> None:
    """Sum each item's row of XᵀX, with each term weighed by how near its two rows are in time."""
    (starts, rows, reach), (users, items, offsets, places, votes, weights) = by_item, columns
    (norms, sizes, shrink), (nearest, similarities) = divisors, found
    n_items, most = nearest.shape
    totals, is_new = np.zeros(n_items, np.float32), np.ones(n_items, np.bool_)
    linked, keys = np.empty(n_items + 1, np.uint32), np.empty(n_items, np.int64)
    bits = totals.view(np.int32)
    for item in range(first, last):
        # An item with many pairs finds its neighbours sooner by looking at every total.
        is_sparse, count = reach[item] < n_items, 0
        for row in rows[starts[item] : starts[item + 1]]:
            vote, place, user = votes[row], places[row] + len(nearness) // 2, users[row]
            for other in range(np.uint64(offsets[user]), np.uint64(offsets[user + 1])):
                neighbour, gap = np.uint64(items[other]), np.uint64(place - places[other])
                totals[neighbour] += vote * weights[other] * nearness[gap]
                if is_sparse:
                    linked[np.uint64(count)] = neighbour
                    count += is_new[neighbour]
                    is_new[neighbour] = False
        for column in range(0 if is_sparse else n_items):
            linked[np.uint64(count)] = column
            count += totals[column] > 0
        totals[item] = 0
        for entry, neighbour in enumerate(linked[:count]):
            totals[neighbour] /= norms[item] * sizes[neighbour] + shrink
            # A positive float's bits sort as it does. The low half breaks ties for the lower item.
            keys[entry] = neighbour - (np.int64(bits[neighbour]) << 32)
        _lowest_first(keys, count, most)
        for entry in range(min(count, most)):
            nearest[item, entry] = neighbour = np.uint64(keys[entry] & 0xFFFFFFFF)
            similarities[item, entry] = totals[neighbour]
        for neighbour in linked[:count]:
            totals[neighbour], is_new[neighbour] = 0, True


@compiled
def _lowest_first(keys: Indices, count: int, wanted: int) -> None:
    """Quickselect among the first `count` distinct keys, with no branch to mispredict."""
    low, high = np.int64(0), np.int64(count)
    while low < wanted < high:
        middle = (low + high) // 2
        pivot, keys[middle], end = keys[middle], keys[high - 1], np.uint64(low)
        for at in range(np.uint64(low), np.uint64(high - 1)):
            key = keys[at]
            keys[at], keys[end] = keys[end], key
            end += np.uint64(key < pivot)
        keys[high - 1], keys[end] = keys[end], pivot
        place = np.int64(end)
        low, high = (place + 1, high) if place < wanted else (low, place)
