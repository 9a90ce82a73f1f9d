"""The explicit factor model as published (Zhang et al., SIGIR 2014): fitted to star ratings.

The factors and the score are those of `efm`. Over the observed cells of the ratings R, A and B, it
lowers

    ‖R̂ − R‖² + λx·‖Â − A‖² + λy·‖B̂ − B‖² + l2 · Σ over cells of the squared norms of their factors

Each iteration multiplies every factor at once by √(the gradient's negative part / its positive
part). The defaults, and a penalty for each cell rather than for each factor, are Cornac's.
"""

from typing import Annotated

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from scipy.sparse import coo_array
from torch import Tensor

from siftrec.common.compiled import compiled
from siftrec.common.options import Search
from siftrec.common.randomness import stream
from siftrec.data.interactions import Floats, Indices, Interactions
from siftrec.learned.aspects import AspectCount, AspectModel
from siftrec.learned.kernels.dense import matmul
from siftrec.learned.model import Solved
from siftrec.learned.models.efm import FactorOptions, ranking_vectors
from siftrec.learned.scorer import ScoreFunction
from siftrec.reviews.matrices import TOP, Aspects

Factors = tuple[Floats, Floats, Floats]
"""The values, and the negative and positive parts of their gradient."""


class EFMRatings(Solved):
    """EFM in its original form, which predicts star ratings and not choices."""

    name = "efm-ratings"
    reads_labels = True

    class Config(FactorOptions):
        aspects: AspectCount = 500
        attention_loss: NonNegativeFloat = 1
        """The weight of the squared error on A (lambda x)."""
        quality_loss: NonNegativeFloat = 1
        """The weight of the squared error on B (lambda y)."""
        l2: Annotated[NonNegativeFloat, Search(1e-3, 1, log=True)] = 0.01
        """The penalty on the factors of each cell."""
        iterations: PositiveInt = 100
        """Updates of every factor."""

    users: Tensor
    items: Tensor
    aspect_factors: Tensor

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        self.aspects = Aspects.of(train, config.aspects)
        rng, width = stream("efm start"), config.explicit + config.hidden
        for name, shape in (
            ("users", (train.n_users, width)),
            ("items", (train.n_items, width)),
            ("aspect_factors", (len(self.aspects.names), config.explicit)),
        ):
            start = rng.random(shape, np.float32) * (TOP / width) ** 0.5
            self.register_buffer(name, torch.from_numpy(start))

    def solve(self) -> None:
        config, train = self.config, self.history
        assert train.signal is not None
        rated = np.isfinite(train.signal)
        ratings = coo_array((train.signal[rated], (train.users[rated], train.items[rated])))
        users, items, aspects = (
            (values, np.zeros_like(values), np.zeros_like(values))
            for values in (self.users.numpy(), self.items.numpy(), self.aspect_factors.numpy())
        )
        terms = [
            (users, items, ratings, 1),
            (users, aspects, self.aspects.attention.matrix.tocoo(), config.attention_loss),
            (items, aspects, self.aspects.quality.matrix.tocoo(), config.quality_loss),
        ]
        for _ in range(config.iterations):
            for left, right, cells, weight in terms:
                _add_gradients(left, right, *cells.coords, cells.data, weight, config.l2)
            for factors in (users, items, aspects):
                _multiply(*factors)

    def ranker(self) -> ScoreFunction:
        return lambda users: matmul(
            ranking_vectors(self.users[users], self.aspect_factors, self.config), self.items.T
        )

    @classmethod
    def prepared(cls, train: Interactions) -> Interactions:
        return AspectModel.prepared(train)

    @classmethod
    def obstacle(cls, config: Config, train: Interactions) -> str | None:
        if train.signal is None or not (train.signal > 0).any() or (train.signal < 0).any():
            return "it needs star ratings, none of them negative: name them with --signal-col"
        return AspectModel.obstacle(config, train)

    @classmethod
    def memory(cls, config: Config, train: Interactions) -> float:
        return 3 * 4 * (config.explicit + config.hidden) * (train.n_users + train.n_items)


@compiled
def _add_gradients(
    left: Factors,
    right: Factors,
    rows: Indices,
    columns: Indices,
    values: Floats,
    weight: float,
    l2: float,
) -> None:
    """Add the gradients of one matrix's error. It is predicted by `right`'s number of factors."""
    width, scale, decay = right[0].shape[1], np.float32(weight), np.float32(l2)
    for cell in range(len(values)):
        row, column, predicted = rows[cell], columns[cell], np.float32(0)
        for axis in range(width):
            predicted += left[0][row, axis] * right[0][column, axis]
        wanted, found = scale * values[cell], scale * predicted
        for axis in range(width):
            left[1][row, axis] += wanted * right[0][column, axis]
            left[2][row, axis] += found * right[0][column, axis] + decay * left[0][row, axis]
        for axis in range(width):
            right[1][column, axis] += wanted * left[0][row, axis]
            right[2][column, axis] += found * left[0][row, axis] + decay * right[0][column, axis]


@compiled
def _multiply(values: Floats, negative: Floats, positive: Floats) -> None:
    for row in range(len(values)):
        for axis in range(values.shape[1]):
            ratio = negative[row, axis] / (positive[row, axis] + np.float32(1e-9))
            values[row, axis] *= np.sqrt(ratio)
            negative[row, axis] = positive[row, axis] = 0
