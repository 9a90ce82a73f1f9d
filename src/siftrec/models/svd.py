"""A low-pass filter on the graph of users and items (Shen et al., CIKM 2021).

    V = the first right singular vectors of U^−½·X·I^−balance
    scores = X·I^−balance·V·Vᵀ·I^balance

U and I hold the users' and items' numbers of rows. Time and memory grow only as the data does.
"""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt
from scipy.sparse import csr_array, diags_array

from siftrec.common.options import Search
from siftrec.common.randomness import stream
from siftrec.common.threads import even_spans, in_parallel
from siftrec.data.interactions import Floats, Interactions
from siftrec.models.weighting import ItemToItem
from siftrec.scoring.kernels import add_dense_rows
from siftrec.scoring.scorers import LowRank

SPARE_DIRECTIONS = 10


class SVD(ItemToItem):
    """A user's history, smoothed along the main directions of taste. Quick on any catalogue."""

    class Config(ItemToItem.Config):
        dim: Annotated[PositiveInt, Search(8, 512, log=True)] = 32
        """The number of directions."""
        balance: Annotated[float, Field(ge=0, le=1), Search(0, 0.5)] = 0.25
        """How far rare items count as much as popular ones in finding the directions."""

    def solve(self) -> LowRank:
        clicks = self.evidence()
        of_users, of_items = (np.maximum(clicks.sum(axis), 1) for axis in (1, 0))
        sizes = of_items**self.config.balance
        balanced = diags_array(of_users**-0.5) @ clicks @ diags_array(1 / sizes)
        directions = main_directions(balanced, self.config.dim, self.threads)
        decoder = np.ascontiguousarray(directions.T) * sizes
        return LowRank(self.weighting, directions / sizes[:, None], decoder)

    @classmethod
    def memory(cls, config: Config, train: Interactions) -> float:
        return 12 * (config.dim + SPARE_DIRECTIONS) * (train.n_users + train.n_items)

    @classmethod
    def seconds(cls, config: Config, train: Interactions) -> float:
        sides = train.n_users + train.n_items
        return super().seconds(config, train) + factorising_seconds(len(train), sides, config.dim)


def main_directions(matrix: csr_array, dim: int, threads: int) -> Floats:
    """The first `dim` right singular vectors, as columns, by subspace iteration from a random start
    (Halko et al., 2011). Those beyond the matrix's rank are zero."""
    flipped, size = matrix.T.tocsr(), min(dim + SPARE_DIRECTIONS, *matrix.shape)
    left = stream("directions").random((matrix.shape[0], size), np.float32) - np.float32(0.5)
    for _ in range(_rounds(dim)):
        right = _orthonormal(sparse_product(flipped, left, threads))
        left = sparse_product(matrix, right, threads)
    directions = _orthonormal(sparse_product(flipped, _orthonormal(left), threads))[:, :dim]
    return np.pad(directions, ((0, 0), (0, dim - directions.shape[1])))


def sparse_product(matrix: csr_array, dense: Floats, threads: int) -> Floats:
    sums = np.zeros((matrix.shape[0], dense.shape[1]), np.float32)
    offsets, columns = (a.astype(np.int64, copy=False) for a in (matrix.indptr, matrix.indices))
    values = matrix.data.astype(np.float32, copy=False)

    def add(span: slice) -> None:
        add_dense_rows(sums[span], offsets[span.start : span.stop + 1], columns, values, dense)

    in_parallel(add, even_spans(np.diff(offsets), threads), threads)
    return sums


def factorising_seconds(entries: int, sides: int, dim: int) -> float:
    per_direction = 3e-10 * entries + sides * (8e-9 + 3e-11 * dim)
    return (_rounds(dim) + 1) * (dim + SPARE_DIRECTIONS) * per_direction


def _rounds(dim: int) -> int:
    """Among hundreds of directions the last have nearly equal singular values, so it matters
    little which of them are found."""
    return 5 if dim < 256 else 2


def _orthonormal(columns: Floats) -> Floats:
    """The left singular vectors of a tall matrix, largest first, without those lost in rounding."""
    squares, vectors = np.linalg.eigh((columns.T @ columns).astype(float))
    kept = np.flatnonzero(squares > 1e-7 * squares[-1])[::-1]
    return columns @ (vectors[:, kept] / np.sqrt(squares[kept])).astype(np.float32)
