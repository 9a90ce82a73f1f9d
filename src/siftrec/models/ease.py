"""Embarrassingly shallow autoencoder (Steck, WWW 2019).

    P = (XᵀX + l2·I)⁻¹,    B[i, j] = −P[i, j] / P[j, j] off the diagonal,    scores = X·B

As in DAN (Park et al., SIGIR 2025), active users can count for less in XᵀX, a popular item can have
a larger penalty, and B[i, j] can be scaled by the ratio of the two items' popularity.

Memory grows with the square of the number of items and time with its cube.
"""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy.linalg import lapack
from scipy.sparse import csr_array

from siftrec.common.compiled import compiled
from siftrec.common.errors import SiftrecError
from siftrec.common.options import Search
from siftrec.common.threads import blas_threads, in_parallel
from siftrec.data.interactions import Floats, Interactions
from siftrec.models.itemknn import shared_pairs
from siftrec.models.weighting import ItemToItem, by_activity
from siftrec.scoring.scorers import ItemMatrix

BLOCK = 256


class Ridge(ItemToItem):
    """What EASE and its sparse approximation share."""

    class Config(ItemToItem.Config):
        l2: Annotated[PositiveFloat, Search(1, 5000, log=True)] = 250
        """The ridge penalty."""
        dropout: Annotated[NonNegativeFloat, Search(0, 5)] = 0
        """An item's penalty is raised by this much for each of its users."""
        activity: Annotated[NonNegativeFloat, Search(0, 1)] = 0
        """A user counts as their number of rows to the power of minus this."""
        balance: Annotated[float, Field(ge=-1, le=1), Search(-0.3, 0.3)] = 0
        """A weight from item i to item j is scaled by (users of i / users of j) to this power."""

    def problem(self) -> tuple[csr_array, Floats, Floats]:
        """The weighted rows, each item's penalty, and its popularity to the power `balance`."""
        rows, config, clicks = self.rows, self.config, self.evidence()
        sizes = clicks.sum(0)
        if config.activity:
            votes = by_activity(rows, config.activity)
            clicks.data *= np.sqrt(votes / votes.mean())
        return clicks, config.l2 + config.dropout * sizes, np.maximum(sizes, 1) ** config.balance

    def unsolvable(self) -> SiftrecError:
        return SiftrecError(
            f"EASE cannot be solved with l2={self.config.l2}. Raise {self.name}.l2."
        )


class EASE(Ridge):
    """A linear map from a user's items to all items. Practical up to about 20,000 items."""

    practical_items = 20_000

    def solve(self) -> ItemMatrix:
        """Every stage works in place, in the one items × items array."""
        (clicks, penalties, scales), size = self.problem(), self.rows.n_items
        square = np.zeros((size, size), np.float32)
        matrices = [(m.indptr, m.indices, m.data) for m in (clicks, clicks.tocsc())]
        blocks = [slice(start, min(start + BLOCK, size)) for start in range(0, size, BLOCK)][::-1]

        def add_gram(block: slice) -> None:
            _add_lower_gram(square, block.start, block.stop, *matrices)

        def mirror(block: slice) -> None:
            for start in range(0, block.start, BLOCK):
                square[start : start + BLOCK, block] = square[block, start : start + BLOCK].T
            square[block, block] += np.tril(square[block, block], -1).T

        in_parallel(add_gram, blocks, self.threads)
        square[np.diag_indices_from(square)] += penalties
        # LAPACK takes the transposed view as it is, and leaves the inverse in our lower triangle.
        with blas_threads(self.threads):
            factor, failed = lapack.spotrf(square.T, overwrite_a=True)
            if failed:
                raise self.unsolvable()
            lapack.spotri(factor, overwrite_c=True)
        in_parallel(mirror, blocks, self.threads)
        divisors = -square.diagonal() * scales

        def scale(block: slice) -> None:
            square[block] /= divisors
            square[block] *= scales[block, None]

        in_parallel(scale, blocks, self.threads)
        np.fill_diagonal(square, 0)
        return ItemMatrix(self.weighting, square)

    @classmethod
    def seconds(cls, config: Ridge.Config, train: Interactions) -> float:
        return 9e-12 * train.n_items**3 + 2e-8 * train.n_items**2 + 3e-9 * shared_pairs(train)

    @classmethod
    def seconds_per_user(cls, config: Ridge.Config, train: Interactions) -> float:
        history = len(train) / train.n_users
        return super().seconds_per_user(config, train) + 1e-10 * history * train.n_items

    @classmethod
    def memory(cls, config: Ridge.Config, train: Interactions) -> float:
        return 4 * train.n_items * (train.n_items + 8 * BLOCK)


@compiled
def _add_lower_gram(
    square: np.ndarray, first: int, last: int, by_user: tuple, by_item: tuple
) -> None:
    """These rows of the half of XᵀX that LAPACK reads. Each user's items are sorted."""
    (offsets, items, weights), (starts, users, own_weights) = by_user, by_item
    for item in range(first, last):
        for own in range(starts[item], starts[item + 1]):
            user, weight = users[own], own_weights[own]
            for other in range(np.uint64(offsets[user]), np.uint64(offsets[user + 1])):
                if items[other] > item:
                    break
                square[item, np.uint64(items[other])] += weight * weights[other]
