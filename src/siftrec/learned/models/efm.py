"""The explicit factor model (Zhang et al., SIGIR 2014), trained on triples.

Every factor is non-negative. A user is [U₁ ; H₁], an item [U₂ ; H₂] and an aspect V:

    rating = U₁·U₂ + H₁·H₂,    Â = U₁·V,    B̂ = U₂·V
    score  = ω · Σ Â·B̂ / 5c + (1 − ω) · rating,    summed over the user's c aspects of highest Â

The loss takes the rating, and lists are ordered by the score. The penalty is the mean squared error
of Â and of B̂ on a sample of the observed cells, and BPR's L2 term.

Departures: BPR's loss and Adam replace the squared error on stars and the multiplicative updates,
which `efm-ratings` keeps. A factor is the absolute value of a weight. The logit is the rating plus
a constant, without which a pointwise loss could call no pair unlikely. ω is 0.1, since Cornac's
0.85 lets the aspects, which no ranking loss trains, drown the rating.
"""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import mse_loss, pad

from siftrec.common.options import Options, Search
from siftrec.data.interactions import Interactions
from siftrec.learned.aspects import AspectModel, sample_cells
from siftrec.learned.batches import Batch
from siftrec.learned.kernels.dense import matmul
from siftrec.learned.model import LearningRate, LossKind
from siftrec.learned.table import Table
from siftrec.reviews.matrices import TOP, Profiles

Share = Annotated[float, Field(ge=0, le=1)]


class FactorOptions(Options):
    explicit: PositiveInt = 40
    """The factors that explain aspects as well as ratings (the paper's r)."""
    hidden: NonNegativeInt = 60
    """The factors that explain ratings alone (r′)."""
    top_aspects: PositiveInt = 15
    """How many of a user's aspects count in the score (c)."""
    aspect_share: Annotated[Share, Search(0, 1)] = 0.85
    """The weight of those aspects in the score, against the rating (omega)."""


def ranking_vectors(users: Tensor, aspects: Tensor, config: FactorOptions) -> Tensor:
    """Compute user vectors whose dot product with an item's factors is the score."""
    attention = matmul(users[:, : config.explicit], aspects.T)
    count, share = min(config.top_aspects, len(aspects)), config.aspect_share
    top = attention.topk(count, sorted=False)
    cared_for = matmul(torch.zeros_like(attention).scatter(1, top.indices, top.values), aspects)
    return share / (count * TOP) * pad(cared_for, (0, config.hidden)) + (1 - share) * users


class EFM(AspectModel):
    """EFM: non-negative factors that explain both choices and the aspects in reviews."""

    class Config(FactorOptions, AspectModel.Config):
        aspect_share: Annotated[Share, Search(0, 0.5)] = 0.1
        """The weight of the user's top aspects in the score, against the rating (omega)."""
        aspect_loss: NonNegativeFloat = 0.01
        """The weight of the squared errors on A and B."""
        l2: Annotated[NonNegativeFloat, Search(1e-3, 0.1, log=True)] = 0.02
        """The penalty on the vectors in each sample."""
        loss: LossKind = "pairwise"
        learning_rate: LearningRate = 0.01
        batch_size: PositiveInt = 4096
        eval_every: PositiveInt = 2

    epoch_cost = 5
    scores_per_row = 600
    patience_steps = 200

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        self.users = Table(train.n_users, self.width(config), scale=0.01)
        self.items = Table(train.n_items, self.width(config), scale=0.01)
        self.aspect_factors = Table(len(self.aspects.names), config.explicit, scale=1)
        self.bias = nn.Parameter(torch.zeros(1))

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        return (self.users(users) * self.items(items)).abs().sum(1) + self.bias

    def margins(self, users: Tensor, items: Tensor, negatives: Tensor) -> Tensor:
        gaps = self.items(items).abs() - self.items(negatives).abs()
        return (self.users(users).abs() * gaps).sum(1)

    def penalty(self, batch: Batch) -> Tensor:
        errors = self._error(self.users, self.aspects.attention, batch.size)
        errors = errors + self._error(self.items, self.aspects.quality, batch.size)
        squares = batch.mean_square(self.users, self.items)
        return self.config.aspect_loss * errors + self.config.l2 * squares

    def _error(self, table: Table, profiles: Profiles, n_cells: int) -> Tensor:
        owners, aspects, levels = sample_cells(profiles.matrix, n_cells, self.device)
        products = table(owners)[:, : self.config.explicit] * self.aspect_factors(aspects)
        return mse_loss(products.abs().sum(1), levels)

    def embeddings(
        self, users: Tensor | None = None, items: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        aspects = self.aspect_factors(torch.arange(len(self.aspects.names), device=self.device))
        vectors = ranking_vectors(self.users(users).abs(), aspects.abs(), self.config)
        return vectors, self.items(items).abs()

    @classmethod
    def width(cls, config: Config) -> int:
        return config.explicit + config.hidden
