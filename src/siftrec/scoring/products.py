"""Products of a few sparse histories with a model's matrix.

One history needs NumPy alone, so that a command that makes one list does not wait for Numba.
"""

from typing import NamedTuple, Self

import numpy as np

from siftrec.data.interactions import Floats, Indices

CACHED_NUMBERS = 2**17


class Histories(NamedTuple):
    """Users × items, in compressed sparse rows."""

    offsets: Indices
    items: Indices
    weights: Floats

    @classmethod
    def of_single_items(cls, items: Indices) -> Self:
        return cls(np.arange(len(items) + 1), items, np.ones(len(items), np.float32))

    def times_dense(self, matrix: Floats) -> Floats:
        sums = np.zeros((len(self.offsets) - 1, matrix.shape[1]), np.float32)
        if len(sums) > 1:
            from siftrec.scoring.kernels import add_dense_rows

            add_dense_rows(sums, *self, matrix)
            return sums
        step = max(CACHED_NUMBERS // matrix.shape[1], 1)
        for start in range(0, len(self.items), step):
            sums += self.weights[start : start + step] @ matrix.take(
                self.items[start : start + step], 0
            )
        return sums

    def times_sparse(self, columns: np.ndarray, values: Floats) -> Floats:
        """The matrix is square, and each of its rows has these values in these columns."""
        sums = np.zeros((len(self.offsets) - 1, len(columns)), np.float32)
        if len(sums) > 1:
            from siftrec.scoring.kernels import add_sparse_rows

            add_sparse_rows(sums, *self, columns, values)
            return sums
        terms = self.weights[:, None] * values[self.items]
        np.add.at(sums[0], columns[self.items].ravel(), terms.ravel())
        return sums
