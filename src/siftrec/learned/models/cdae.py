"""Collaborative denoising autoencoder (Wu et al., WSDM 2016).

    hidden = ReLU(W · corrupt(the user's training row) + b + user),    scores = W′ · hidden + b′

Only the row's items are encoded, and while training only the sampled items are decoded.
"""

from typing import Annotated, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from siftrec.common.options import Search
from siftrec.data.interactions import Interactions
from siftrec.learned.kernels.dense import matmul
from siftrec.learned.kernels.sparse import entries_of, entry_dots, entry_sums
from siftrec.learned.model import Dim, Learned, as_arrays
from siftrec.learned.scorer import ScoreFunction
from siftrec.learned.table import Table
from siftrec.scoring.scorers import Autoencoder
from siftrec.scoring.weighting import Weighting


class CDAE(Learned):
    """An autoencoder that restores a user's items from a corrupted copy."""

    class Config(Learned.Config):
        dim: Dim = 32
        """The size of the hidden layer."""
        corruption: Annotated[float, Field(ge=0, lt=1), Search(0, 0.8)] = 0.2
        """The chance that an input item is hidden while training."""
        loss: Literal["pointwise"] = "pointwise"
        planned_epochs: PositiveInt = 500

    needs_shared_items = True
    unit = "users"
    patience_steps = 200
    epoch_cost = 0.3
    scores_per_row = 50
    offsets: Tensor
    inputs: Tensor

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        dim, n_items = config.dim, train.n_items
        self.register_buffer("offsets", torch.from_numpy(train.offsets), persistent=False)
        self.register_buffer("inputs", torch.from_numpy(train.items), persistent=False)
        self.users = Table(train.n_users, dim, scale=(2 / (train.n_users + dim)) ** 0.5)
        self.encoder = nn.Parameter(nn.init.xavier_normal_(torch.empty(n_items, dim)))
        self.decoder = nn.Parameter(nn.init.xavier_normal_(torch.empty(n_items, dim)))
        self.hidden_bias = nn.Parameter(torch.empty(dim).uniform_(-1, 1) / n_items**0.5)
        self.item_bias = nn.Parameter(torch.empty(n_items).uniform_(-1, 1) / dim**0.5)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        users, owners = users.unique_consecutive(return_inverse=True)
        dots = entry_dots(self._encode(users), self.decoder, owners, items)
        return dots + self.item_bias.index_select(0, items)

    def ranker(self) -> ScoreFunction:
        """Fold the bias into the matrix product, which saves a pass over the scores."""
        by_column = torch.cat([self.decoder.T, self.item_bias[None]])

        def rank(users: Tensor) -> Tensor:
            hidden = self._encode(users.to(self.device))
            return matmul(nn.functional.pad(hidden, (0, 1), value=1), by_column)

        return rank

    def as_scorer(self) -> Autoencoder:
        weights = self.encoder, self.decoder.T, self.hidden_bias, self.item_bias, self.users()
        return Autoencoder(Weighting(), *as_arrays(*weights))

    def _encode(self, users: Tensor) -> Tensor:
        owners, places = entries_of(self.offsets, users)
        items, values = (
            self.inputs.index_select(0, places),
            torch.ones(len(places), device=users.device),
        )
        if self.training:
            values = values.uniform_().ge_(self.config.corruption) / (1 - self.config.corruption)
        encoded = entry_sums(values, self.encoder, owners, items, len(users)) + self.hidden_bias
        return (encoded + self.users(users)).relu()
