"""Generalised matrix factorisation (He et al., WWW 2017).

score = w · (user ⊙ item) + c
"""

import torch
from torch import Tensor, nn

from siftrec.data.interactions import Interactions
from siftrec.learned.model import Dim, Learned
from siftrec.learned.table import Table, products


class GMF(Learned):
    """Matrix factorisation with a learned weight for each dimension."""

    class Config(Learned.Config):
        dim: Dim = 32
        """The size of an embedding."""

    needs_shared_items = True

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        self.users = Table(train.n_users, config.dim, scale=0.01)
        self.items = Table(train.n_items, config.dim, scale=0.01)
        bound = (3 / config.dim) ** 0.5
        self.weights = nn.Parameter(torch.empty(config.dim).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(1))

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        return products(self.users, self.items, users, items, weights=self.weights) + self.bias

    def embeddings(
        self, users: Tensor | None = None, items: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        return self.users(users) * self.weights, self.items(items)
