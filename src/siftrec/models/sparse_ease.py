"""EASE for large catalogues, as a sparse Markov random field (Steck, NeurIPS 2019).

From the most popular item down, an item and its nearest `neighbours` form a block of XᵀX. The
block's inverse gives the rows of P for that item and for the nearest few that have none yet. B then
follows from P as in `ease`. Memory grows with the number of items, and not with its square.
"""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy.linalg import lapack

from siftrec.common.compiled import compiled
from siftrec.common.options import Search
from siftrec.common.threads import even_spans, in_parallel
from siftrec.data.interactions import Floats, Indices, Interactions
from siftrec.models.ease import Ridge
from siftrec.models.itemknn import ItemKNN, shared_pairs
from siftrec.scoring.scorers import Neighbours

SHARED = 0.15
"""This share of a block, the nearest to its first item, can take their rows from it."""


class SparseEASE(Ridge):
    """EASE with a few hundred weights for each item, for catalogues of any size."""

    name = "sparse-ease"

    class Config(Ridge.Config):
        l2: Annotated[PositiveFloat, Search(1, 5000, log=True)] = 100
        """The ridge penalty."""
        dropout: Annotated[NonNegativeFloat, Search(0, 5)] = 1
        """An item's penalty is raised by this much for each of its users."""
        activity: Annotated[NonNegativeFloat, Search(0, 1)] = 0.5
        """A user counts as their number of rows to the power of minus this."""
        neighbours: Annotated[int, Field(ge=1, le=20_000), Search(30, 1000, log=True)] = 200
        """Weights kept for each item."""

    def solve(self) -> Neighbours:
        rows, (clicks, penalties, scales) = self.rows, self.problem()
        blocks = self.blocks()
        shape = rows.n_items, max(len(block) for block, _ in blocks)
        nearest, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        diagonal, by_item = np.ones(rows.n_items, np.float32), clicks.tocsc()

        def invert(span: slice) -> None:
            slots = np.zeros(rows.n_users, np.int64)
            for block, own in blocks[span]:
                gram = _gram(block, by_item.indptr, by_item.indices, by_item.data, slots)
                gram[np.diag_indices_from(gram)] += penalties[block]
                units = np.eye(len(block), dtype=np.float32)[own]
                _, solved, failed = lapack.sposv(gram.T, units.T, overwrite_a=True)
                if failed:
                    raise self.unsolvable()
                diagonal[block[own]] = solved[own, np.arange(len(own))]
                nearest[block[own], : len(block)] = block
                weights[block[own], : len(block)] = (
                    solved.T * (units - 1) * scales[block[own], None]
                )

        costs = np.array([rows.item_counts[block].sum() + len(block) ** 2 for block, _ in blocks])
        in_parallel(invert, even_spans(costs, self.threads), self.threads)
        weights /= (diagonal * scales)[nearest]
        return Neighbours(self.weighting, nearest, weights)

    def blocks(self) -> list[tuple[Indices, Indices]]:
        """Each block's items, and the places among them of those that take their rows from it."""
        found = ItemKNN(_nearness(self.config), self.rows, self.threads).solve()
        blocks, is_solved = [], np.zeros(self.rows.n_items, bool)
        for item in np.argsort(-self.rows.item_counts, kind="stable"):
            if not is_solved[item]:
                order = np.argsort(-found.similarities[item], kind="stable")
                linked = order[: np.count_nonzero(found.similarities[item])]
                block = np.append(item, found.nearest[item, linked])
                own = np.flatnonzero(~is_solved[block[: 1 + int(SHARED * len(block))]])
                is_solved[block[own]] = True
                blocks.append((block, own))
        return blocks

    @classmethod
    def memory(cls, config: Config, train: Interactions) -> float:
        return 2 * ItemKNN.memory(_nearness(config), train)

    @classmethod
    def seconds(cls, config: Config, train: Interactions) -> float:
        size = min(config.neighbours, train.n_items)
        typical_users = float(np.square(train.item_counts, dtype=float).sum() / len(train))
        blocks = train.n_items * min(0.1 + shared_pairs(train) / len(train) / 3000, 0.5)
        per_block = 1e-4 + 1e-11 * size**3 + 1.5e-8 * min(size * typical_users, len(train))
        return ItemKNN.seconds(_nearness(config), train) + blocks * per_block

    @classmethod
    def seconds_per_user(cls, config: Config, train: Interactions) -> float:
        return ItemKNN.seconds_per_user(_nearness(config), train)


def _nearness(config: SparseEASE.Config) -> ItemKNN.Config:
    return ItemKNN.Config(shrink=0, **config.model_dump(include=set(ItemKNN.Config.model_fields)))


@compiled
def _gram(
    block: Indices, starts: Indices, users: Indices, values: Floats, slots: Indices
) -> Floats:
    """The lower half of XᵀX among these items. `slots` has a zero for each user, before and after.

    Each user's entries so far are kept side by side, so that a new entry meets each of them once.
    """
    owners = np.empty((starts[block + 1] - starts[block]).sum(), np.int64)
    count = 0
    for item in block:
        for user in users[starts[item] : starts[item + 1]]:
            owners[count] = user
            count += slots[user] == 0
            slots[user] += 1
    firsts, total = np.empty(count, np.int64), 0
    for number, user in enumerate(owners[:count]):
        firsts[number], total, slots[user] = total, total + slots[user], number
    ends, gram = firsts.copy(), np.zeros((len(block), len(block)), np.float32)
    places, weights = np.empty(total, np.uint32), np.empty(total, np.float32)
    for place, item in enumerate(block):
        for entry in range(starts[item], starts[item + 1]):
            number, weight = slots[users[entry]], values[entry]
            places[ends[number]], weights[ends[number]] = place, weight
            ends[number] += 1
            for other in range(np.uint64(firsts[number]), np.uint64(ends[number])):
                gram[place, places[other]] += weight * weights[other]
    slots[owners[:count]] = 0
    return gram
