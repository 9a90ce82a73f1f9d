"""The attention matrix A and the quality matrix B (Zhang et al., SIGIR 2014).

    A[u, f] = 1 + 4·tanh(t/2),  t = how often user u mentions aspect f
    B[i, f] = 1 + 4·σ(S),       S = the sum of the sentiments on aspect f of item i

A cell with no mention is empty, and stands for 0.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from siftrec.common.randomness import stream
from siftrec.data.interactions import Indices, Interactions

TOP = 5
"""The largest value of a cell."""
# Imputation uses this many factors, this L2 regularisation, and this many ALS iterations.
RANK, RIDGE, SWEEPS = 16, 2.0, 8


@dataclass(frozen=True, eq=False)
class Profiles:
    """The matrix A or B, with sorted indices."""

    matrix: csr_array
    """Users or items × aspects."""
    without: csr_array
    """Rows × aspects: what each cell that a row's review touches would be without that review."""


@dataclass(frozen=True, eq=False)
class Aspects:
    names: list[str]
    attention: Profiles
    quality: Profiles

    @classmethod
    def of(cls, train: Interactions, most: int = 500, impute: bool = False) -> Self:
        """Build both matrices for the `most` frequent aspects. `impute` fills every cell."""
        assert train.mentions is not None
        mentions = [mention for review in train.mentions for mention in review]
        frequency = Counter(mention.aspect for mention in mentions)
        names = sorted(frequency, key=lambda name: (-frequency[name], name))[:most]
        numbers = {name: number for number, name in enumerate(names)}
        rows = np.arange(len(train)).repeat([len(review) for review in train.mentions])
        columns = np.array([numbers.get(mention.aspect, -1) for mention in mentions], np.int64)
        # The real part counts mentions and the imaginary part sums sentiment, so no cell is zero.
        tallies = 1 + 1j * np.array([mention.sentiment for mention in mentions])
        kept = columns >= 0
        shape = len(train), len(names)
        reviews = csr_array((tallies[kept], (rows[kept], columns[kept])), shape)
        return cls(
            names,
            _build_profiles(
                reviews, train.users, train.n_users, lambda t: np.tanh(t.real / 2), impute
            ),
            _build_profiles(reviews, train.items, train.n_items, lambda t: expit(t.imag), impute),
        )


def _build_profiles(
    reviews: csr_array,
    owners: Indices,
    n_owners: int,
    level: Callable[[np.ndarray], np.ndarray],
    impute: bool,
) -> Profiles:
    def scale(tallies: np.ndarray) -> np.ndarray:
        return np.where(tallies.real > 0, 1 + (TOP - 1) * level(tallies), 0).astype(np.float32)

    rows, columns = reviews.tocoo().coords
    totals = csr_array((reviews.data, (owners[rows], columns)), (n_owners, reviews.shape[1]))
    matrix = csr_array((scale(totals.data), totals.indices, totals.indptr), totals.shape)
    rest = scale(totals[owners[rows], columns] - reviews.data)
    if impute:
        estimates, observed = _impute(matrix), matrix.toarray()
        matrix = csr_array(np.where(observed > 0, observed, estimates))
        rest = np.where(rest > 0, rest, estimates[owners[rows], columns])
    return Profiles(matrix, csr_array((rest, reviews.indices, reviews.indptr), reviews.shape))


def _impute(matrix: csr_array) -> np.ndarray:
    """Estimate every cell by alternating least squares on the observed ones."""
    mean, observed = matrix.data.mean(), matrix.sign()
    centred = matrix - mean * observed
    factors = [stream("imputation").normal(0, 0.1, (matrix.shape[1], RANK))]
    for cells, values in [(observed, centred), (observed.T, centred.T)] * SWEEPS:
        other = factors[-1]
        grams = cells @ (other[:, :, None] * other[:, None]).reshape(len(other), -1)
        grams = grams.reshape(-1, RANK, RANK) + RIDGE * np.eye(RANK)
        factors = [other, np.linalg.solve(grams, (values @ other)[..., None])[..., 0]]
    return (mean + factors[0] @ factors[1].T).clip(1, TOP).astype(np.float32)
