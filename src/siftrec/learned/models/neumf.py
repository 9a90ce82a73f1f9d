"""Neural matrix factorisation (He et al., WWW 2017).

    score = w · [user ⊙ item ; MLP([user′ ; item′])] + c

Each layer of the MLP halves its input and ends in a ReLU; the last gives `dim` numbers.
"""

from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from siftrec.common.options import Search
from siftrec.data.interactions import Interactions
from siftrec.learned.kernels.dense import matmul, xavier_layer
from siftrec.learned.model import Learned
from siftrec.learned.scorer import ScoreFunction
from siftrec.learned.table import Table, products


class NeuMF(Learned):
    """Matrix factorisation beside a neural network."""

    class Config(Learned.Config):
        dim: Annotated[PositiveInt, Search(8, 64, log=True)] = 32
        """The size of the factorisation, and of the network's output."""
        layers: int = Field(3, ge=1, le=8)
        """The depth of the network."""

    needs_shared_items = True
    epoch_cost = 12
    scores_per_row = 20

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        dim, wide = config.dim, config.dim << config.layers - 1
        self.users, self.items = Table(train.n_users, dim, 0.01), Table(train.n_items, dim, 0.01)
        self.deep_users = Table(train.n_users, wide, 0.01)
        self.deep_items = Table(train.n_items, wide, 0.01)
        self.first = xavier_layer(2 * wide, wide)
        later = (xavier_layer(wide >> n, wide >> (n + 1)) for n in range(config.layers - 1))
        self.rest = nn.Sequential(*(m for layer in later for m in (layer, nn.ReLU(inplace=True))))
        bound = (3 / (2 * dim)) ** 0.5
        self.weights = nn.Parameter(torch.empty(dim).uniform_(-bound, bound))
        self.deep_weights = nn.Parameter(torch.empty(dim).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(1))

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        hidden = self.first(torch.cat([self.deep_users(users), self.deep_items(items)], 1))
        shallow = products(self.users, self.items, users, items, weights=self.weights)
        return self._head(hidden) + shallow

    def ranker(self) -> ScoreFunction:
        # The first layer is a sum of a user's part and an item's, so each is computed once.
        for_user, for_item = self.first.weight.T.chunk(2)
        user_parts = matmul(self.deep_users.weight, for_user) + self.first.bias
        item_parts = matmul(self.deep_items.weight, for_item)

        def deep_scores(users: Tensor, items: slice) -> Tensor:
            hidden = user_parts[users, None] + item_parts[items]
            return self._head(hidden.flatten(0, 1)).view(len(users), -1)

        deep, weighted = self.rank_in_tiles(deep_scores), self.users.weight * self.weights
        return lambda users: deep(users) + matmul(weighted[users], self.items.weight.T)

    def _head(self, hidden: Tensor) -> Tensor:
        return self.bias.addmv(self.rest(hidden.relu_()), self.deep_weights)

    @classmethod
    def width(cls, config: Config) -> int:
        return config.dim + (config.dim << config.layers - 1)
