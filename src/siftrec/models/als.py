"""Alternating least squares for implicit feedback (Hu et al., ICDM 2008).

    loss = Σ over rows of confidence · w · (1 − u·v)² + Σ over all pairs of (u·v)² + penalties

where w is a row's weight. A vector's penalty is l2 times its squared norm. An item's also grows
with its number of rows, to the power `damping` (after Rendle et al., RecSys 2022).

Each side is solved by a few steps of conjugate gradients. Both are first rotated so that the other
side's Gram matrix is diagonal, which takes the dense product out of every step.
"""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from siftrec.common.options import Search
from siftrec.common.randomness import stream
from siftrec.common.threads import even_spans, in_parallel
from siftrec.data.interactions import Floats, Interactions
from siftrec.models.weighting import ItemToItem
from siftrec.scoring.kernels import solve_rows
from siftrec.scoring.products import Histories
from siftrec.scoring.scorers import LeastSquares

STEPS = 3


class ALS(ItemToItem):
    """Matrix factorisation by least squares. Quick on any catalogue, and it takes a history."""

    class Config(ItemToItem.Config):
        dim: Annotated[PositiveInt, Search(8, 512, log=True)] = 256
        """The size of a vector."""
        confidence: Annotated[float, Field(gt=0, le=1e6), Search(1, 100, log=True)] = 20
        """How much more a user's item counts than any other pair."""
        l2: Annotated[PositiveFloat, Search(1, 300, log=True)] = 40
        """The penalty on a vector's squared norm."""
        damping: Annotated[NonNegativeFloat, Search(0, 1)] = 0.5
        """An item's penalty grows with its number of rows to this power."""
        iterations: PositiveInt = 4
        """How many times each side is solved."""

    def solve(self) -> LeastSquares:
        config, by_user = self.config, self.evidence() * np.float32(self.config.confidence)
        by_item, growth = by_user.T.tocsr(), np.maximum(self.rows.item_counts, 1) ** config.damping
        of_users, of_items = (
            np.full(self.rows.n_users, config.l2),
            config.l2 * growth / growth.mean(),
        )
        users = np.zeros((self.rows.n_users, config.dim), np.float32)
        items = stream("als start").random((self.rows.n_items, config.dim), np.float32)
        items -= 0.5
        items *= 0.1
        for _ in range(config.iterations):
            self._solve_side(users, items, by_user, of_users)
            self._solve_side(items, users, by_item, of_items)
        del users, by_user, by_item
        spectrum, rotation = _eigenbasis(items.T @ items)
        items, options = items @ rotation, (config.confidence, config.l2)
        return self.refocus(LeastSquares(self.weighting, items, spectrum, *options, items[:0]))

    def refocus(self, scorer: LeastSquares) -> LeastSquares:
        """The stored users are solved exactly as a visitor with the same history would be."""
        rows, weights = self.rows, self.weighting.in_history(self.rows)

        users = np.empty((rows.n_users, scorer.rank), np.float32)

        def fold_in(span: slice) -> None:
            offsets = rows.offsets[span.start : span.stop + 1]
            own = slice(offsets[0], offsets[-1])
            users[span] = scorer.fold_in(
                Histories(offsets - offsets[0], rows.items[own], weights[own])
            )

        in_parallel(fold_in, even_spans(rows.user_counts, self.threads), self.threads)
        return replace(scorer, weighting=self.weighting, users=users)

    def _solve_side(
        self, solved: Floats, fixed: Floats, entries: csr_array, penalties: np.ndarray
    ) -> None:
        """Both arrays are changed in place."""
        threads, penalties = self.threads, penalties.astype(np.float32)
        spans = even_spans(np.ones(len(fixed)), threads)
        grams = in_parallel(lambda span: fixed[span].T @ fixed[span], spans, threads)
        spectrum, rotation = _eigenbasis(np.sum(grams, 0))
        in_parallel(lambda span: np.matmul(fixed[span], rotation, fixed[span]), spans, threads)
        offsets, columns = (
            a.astype(np.int64, copy=False) for a in (entries.indptr, entries.indices)
        )

        def solve(span: slice) -> None:
            solved[span] = solved[span] @ rotation
            sparse = offsets[span.start : span.stop + 1], columns, entries.data
            solve_rows(solved[span], *sparse, fixed, spectrum, penalties[span], STEPS)

        in_parallel(solve, even_spans(np.diff(offsets) + 5, threads), threads)

    @classmethod
    def memory(cls, config: Config, train: Interactions) -> float:
        return 6 * config.dim * (train.n_users + train.n_items + config.dim) + 40 * len(train)

    @classmethod
    def seconds(cls, config: Config, train: Interactions) -> float:
        sides, dim = train.n_users + train.n_items, config.dim
        per_iteration = (dim + 30) * 1.1e-9 * len(train) + sides * dim * (8e-9 + 7e-11 * dim)
        return super().seconds(config, train) + (config.iterations + 1) * (per_iteration + 0.002)


def _eigenbasis(gram: Floats) -> tuple[Floats, Floats]:
    spectrum, rotation = np.linalg.eigh(gram)
    return np.maximum(spectrum, 0), rotation
