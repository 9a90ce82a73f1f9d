"""An adaptation of attribute-aware collaborative filtering (Chen et al., SIGIR 2020).

A user p, an item v and an aspect e are vectors. A network for each side guesses the empty cells of
A and B, which gives Ã and B̃:

    guess = 1 + 4·σ(2·w·(h + ReLU(W·h + b))),    h = [p ; e] or [v ; e]
    score = w′ · [p ⊙ v ; Σ π·e] + c,    π = softmax over aspects of Ã ⊙ B̃ / temperature

The paper recommends substitutes for a query item. There is none here, so only its personal score is
kept (gamma = 0). The formulas were not checked against the paper or its code. Also, the guesses
are fitted in the same steps as the score, as a penalty on a sample of the observed cells, and the
score is given new ones once an epoch; BPR's L2 term replaces dropout; and a pair's own review is
left out of A and B.
"""

from itertools import count
from math import ceil, factorial
from typing import Annotated

import numpy as np
import torch
from numpy.polynomial.chebyshev import chebpts1
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from siftrec.common.compiled import compiled
from siftrec.common.options import Search
from siftrec.data.interactions import Floats, Interactions
from siftrec.learned.aspects import AspectModel, Entries, sample_cells
from siftrec.learned.batches import Batch
from siftrec.learned.kernels.dense import Linear, matmul
from siftrec.learned.model import LearningRate, LossKind
from siftrec.learned.scorer import ScoreFunction
from siftrec.learned.table import Table
from siftrec.reviews.matrices import TOP, Profiles

SAMPLES_PER_CELL = 4
TOLERANCE = 2e-3
"""Roughly the largest relative error of an aspect's weight when all items are ranked."""


class AspectPredictor(nn.Module):
    """The users' or the items' vectors, and the network that guesses their cells."""

    def __init__(self, n_rows: int, dim: int) -> None:
        super().__init__()
        self.vectors = Table(n_rows, dim, scale=0.01)
        self.layer = Linear(2 * dim, 2 * dim)
        self.head = nn.Parameter(torch.randn(2 * dim) / (2 * dim) ** 0.5)
        self.cache: Tensor | None = None

    def forward(self, owners: Tensor, aspects: Tensor) -> Tensor:
        """Guess one cell for each pair of an owner and an aspect's vector."""
        joined = torch.cat([self.vectors(owners), aspects], 1)
        return _to_level((joined + self.layer(joined).relu_()) @ self.head)

    @torch.no_grad()
    def guesses(self, owners: Tensor, aspects: Tensor) -> Tensor:
        """Guess every aspect for these owners. While training, the guesses are cached."""
        if not self.training:
            return self._guess_all(self.vectors(owners), aspects)
        if self.cache is None:
            everyone = torch.arange(len(self.vectors.weight), device=owners.device)
            self.cache = self._guess_all(self.vectors(everyone), aspects)
        return self.cache.index_select(0, owners)

    def _guess_all(self, owners: Tensor, aspects: Tensor) -> Tensor:
        # The layer is a sum of an owner's part and an aspect's, so each is computed once.
        (for_owner, for_aspect), heads = self.layer.weight.T.chunk(2), self.head.chunk(2)
        parts = matmul(owners, for_owner), matmul(aspects, for_aspect) + self.layer.bias, self.head
        sums = torch.from_numpy(_rectified_sums(*(part.numpy(force=True) for part in parts)))
        return _to_level(
            sums.to(owners.device).add_(aspects @ heads[1]).add_(owners @ heads[0][:, None])
        )


class A2CF(AspectModel):
    """A2CF, adapted: matrix factorisation plus the aspects on which a user and an item meet."""

    class Config(AspectModel.Config):
        dim: PositiveInt = 64
        """The size of an embedding."""
        temperature: float = Field(8, ge=2)
        """The higher, the more evenly the aspects are weighted (epsilon)."""
        aspect_loss: Annotated[NonNegativeFloat, Search(1e-3, 1, log=True)] = 0.01
        """The weight of the squared errors on A and B."""
        l2: Annotated[NonNegativeFloat, Search(1e-3, 0.1, log=True)] = 0.02
        """The penalty on the vectors in each sample."""
        loss: LossKind = "pairwise"
        learning_rate: LearningRate = 0.01
        batch_size: PositiveInt = 4096
        eval_every: PositiveInt = 3

    epoch_cost = 12
    scores_per_row = 100
    patience_steps = 200

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        self.users = AspectPredictor(train.n_users, config.dim)
        self.items = AspectPredictor(train.n_items, config.dim)
        self.aspect_vectors = nn.Parameter(torch.randn(len(self.aspects.names), config.dim) * 0.1)
        self.weights = nn.Parameter(torch.ones(config.dim))
        self.aspect_weights = nn.Parameter(torch.randn(config.dim) * 0.1)
        self.bias = nn.Parameter(torch.zeros(1))

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        own = self.own_rows(users, items)
        return self._scores(users, items[None], self.one_row_each(users, items, own), own)[0]

    def margins(self, users: Tensor, items: Tensor, negatives: Tensor) -> Tensor:
        own = self.own_rows(users, items)
        without = torch.cat([own, torch.full_like(own, -1)])
        scores = self._scores(users, torch.stack([items, negatives]), own, without)
        return scores[0] - scores[1]

    def _scores(
        self, users: Tensor, items: Tensor, users_without: Tensor, items_without: Tensor
    ) -> Tensor:
        """Score m items for each of n users. `items` and the result are m × n."""
        attention = self._fill_rows(self.users, users, self.attention(users, users_without))
        flat = items.flatten()
        raised = self._fill_rows(self.items, flat, self.quality(flat, items_without))
        raised.view(*items.shape, -1).mul_(attention.div_(self.config.temperature)).exp_()
        aspect_scores = raised @ (self.aspect_vectors @ self.aspect_weights)
        products = (self.users.vectors(users) * self.weights * self.items.vectors(items)).sum(2)
        return products + (aspect_scores / raised.sum(1)).view(items.shape) + self.bias

    def _fill_rows(self, side: AspectPredictor, owners: Tensor, observed: Entries) -> Tensor:
        guesses = side.guesses(owners, self.aspect_vectors)
        places = observed.rows * guesses.shape[1] + observed.columns
        return guesses.view(-1).scatter_(0, places, observed.values).view_as(guesses)

    def begin_epoch(self) -> None:
        self.users.cache = self.items.cache = None

    def penalty(self, batch: Batch) -> Tensor:
        errors = self._error(self.users, self.aspects.attention, batch.size)
        errors = errors + self._error(self.items, self.aspects.quality, batch.size)
        # The penalty is scaled, or else the weights would grow to let the vectors shrink.
        scale = (self.weights.square() + 1e-12) ** 0.25
        reads = batch.reads(self.users.vectors, self.items.vectors)
        squares = sum((table(rows) * scale).square().sum() for table, rows in reads) / batch.size
        return self.config.aspect_loss * errors + self.config.l2 * squares

    def _error(self, side: AspectPredictor, profiles: Profiles, n_samples: int) -> Tensor:
        n_cells = ceil(n_samples / SAMPLES_PER_CELL)
        owners, aspects, levels = sample_cells(profiles.matrix, n_cells, self.device)
        return mse_loss(side(owners, self.aspect_vectors.index_select(0, aspects)), levels)

    @torch.no_grad()
    def ranker(self) -> ScoreFunction:
        # With n as a few levels, exp(a·b/t) ≈ exp(a·n/t) · exp(n·nᵀ/t)⁻¹ · exp(n·b/t). So the
        # softmax's weighted sum and its total are both matrix products.
        levels, inverse = (part.to(self.device) for part in _factorise(self.config.temperature))
        items = torch.arange(self.history.n_items, device=self.device)
        quality = self._fill_rows(self.items, items, self.quality(items))
        by_item = matmul(inverse, torch.outer(levels, quality.T.flatten()).exp_())
        by_item = by_item.view(-1, len(items))
        aspect_scores = self.aspect_vectors @ self.aspect_weights
        item_vectors = (self.items.vectors() * self.weights).T

        @torch.no_grad()
        def rank(users: Tensor) -> Tensor:
            users = users.to(self.device)
            attention = self._fill_rows(self.users, users, self.attention(users))
            raised = (attention[:, None] * levels[:, None]).exp_()
            by_user = torch.cat([raised * aspect_scores, raised]).flatten(1)
            sums, totals = matmul(by_user, by_item).chunk(2)
            return matmul(self.users.vectors()[users], item_vectors).addcdiv_(sums, totals)

        return rank

    @classmethod
    def memory(cls, config: Config, train: Interactions) -> float:
        # This counts all the guesses, and two copies of the ranker's few terms for each item.
        cells = config.aspects * (train.n_users + 8 * train.n_items)
        return super().memory(config, train) + 4 * cells


def _factorise(temperature: float) -> tuple[Tensor, Tensor]:
    """Return n/t and exp(n·nᵀ/t)⁻¹, for the fewest Chebyshev points n within the tolerance."""
    radius = (TOP - 1) / 2
    reach = radius**2 / temperature
    terms = next(n for n in count(1) if 4 * (reach / 4) ** n / factorial(n) < TOLERANCE)
    levels = torch.from_numpy(1 + radius * (1 + chebpts1(terms)))
    inverse = (levels.outer(levels) / temperature).exp().inverse()
    return (levels / temperature).float(), inverse.float()


def _to_level(logits: Tensor) -> Tensor:
    return logits.tanh_() * ((TOP - 1) / 2) + (TOP + 1) / 2  # This is 1 + 4·σ(2x).


@compiled
def _rectified_sums(left: Floats, right: Floats, weights: Floats) -> Floats:
    """Compute `weights · ReLU(left[row] + right[column])` for every row and column."""
    sums, by_axis = np.zeros((len(left), len(right)), np.float32), right.T.copy()
    for row in range(len(left)):
        for axis in range(len(weights)):
            weight, part = weights[axis], left[row, axis]
            for column in range(len(right)):
                sums[row, column] += weight * max(part + by_axis[axis, column], np.float32(0))
    return sums
