"""Matrix factorisation by Bayesian personalised ranking (Rendle et al., UAI 2009).

score = user · item,    penalty = l2 · mean over samples of the squared norms of their vectors
"""

from typing import Annotated

from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from siftrec.common.options import Search
from siftrec.data.interactions import Interactions
from siftrec.learned.batches import Batch
from siftrec.learned.model import Dim, Learned, LearningRate, LossKind
from siftrec.learned.table import Table, products


class BPR(Learned):
    """Matrix factorisation trained to put a user's items above the others."""

    class Config(Learned.Config):
        dim: Dim = 64
        """The size of an embedding."""
        l2: Annotated[NonNegativeFloat, Search(3e-3, 0.2, log=True)] = 0.005
        """The penalty on the vectors in each sample."""
        loss: LossKind = "pairwise"
        learning_rate: LearningRate = 0.003
        planned_epochs: PositiveInt = 100

    needs_shared_items = True

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        self.users = Table(train.n_users, config.dim, scale=0.01)
        self.items = Table(train.n_items, config.dim, scale=0.01)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        return products(self.users, self.items, users, items)

    def margins(self, users: Tensor, items: Tensor, negatives: Tensor) -> Tensor:
        return products(self.users, self.items, users, items, negatives)

    def penalty(self, batch: Batch) -> Tensor:
        return batch.mean_square(self.users, self.items, self.config.l2)

    def embeddings(
        self, users: Tensor | None = None, items: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        return self.users(users), self.items(items)
