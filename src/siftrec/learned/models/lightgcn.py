"""LightGCN (He et al., SIGIR 2020).

    Z = mean of E, ÂE, …, Â^layers E,    score = Z[user] · Z[item]

Â is the training graph, normalised by the square root of both ends' degrees. As in the denoising
benchmark, the default loss is cross-entropy, without a penalty.
"""

from typing import Annotated, Any

import numpy as np
import torch
from pydantic import PositiveInt
from scipy.sparse import block_array
from torch import Tensor, nn

from siftrec.common.options import Search
from siftrec.data.interactions import Interactions
from siftrec.learned.kernels.sparse import add_product, entries_of, entry_dots, entry_sums
from siftrec.learned.model import Dim, Learned

# Summing a row by itself costs about three times its part in the whole product.
FEW_EDGES = 1 / 3


class LightGCN(Learned):
    """Embeddings averaged over neighbours in the user-item graph."""

    class Config(Learned.Config):
        dim: Dim = 32
        """The size of an embedding."""
        layers: Annotated[PositiveInt, Search(1, 4)] = 3
        """Rounds of averaging."""
        planned_epochs: PositiveInt = 300

    needs_shared_items = True
    patience_steps = 4000
    epoch_cost = 4
    offsets: Tensor
    neighbours: Tensor
    strengths: Tensor

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        self.nodes = nn.Parameter(torch.randn(train.n_users + train.n_items, config.dim) * 0.1)
        degrees = train.user_counts[train.users] * train.item_counts[train.items]
        edges = train.matrix.copy()
        edges.data = (degrees**-0.5).astype(np.float32)
        graph = block_array([[None, edges], [edges.T, None]], format="csr")
        for name, array in [
            ("offsets", graph.indptr.astype(np.int64)),
            ("neighbours", graph.indices.astype(np.int64)),
            ("strengths", graph.data),
        ]:
            self.register_buffer(name, torch.from_numpy(array), persistent=False)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        items, layers = items + self.history.n_users, self.config.layers
        edges = len(self.neighbours)
        if 8 * len(users) < len(self.nodes):
            wanted, places = torch.cat([users, items]).unique(return_inverse=True)
            if (self.offsets[wanted + 1] - self.offsets[wanted]).sum() < FEW_EDGES * edges:
                sums = self._sums_for(wanted)
                return entry_dots(sums, sums, *places.chunk(2)) / (layers + 1) ** 2
        sums = _Propagate.apply(self.nodes, self, layers)
        return entry_dots(sums, sums, users, items) / (layers + 1) ** 2

    def embeddings(
        self, users: Tensor | None = None, items: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        means = _Propagate.apply(self.nodes, self, self.config.layers) / (self.config.layers + 1)
        of_users, of_items = means.split([self.history.n_users, self.history.n_items])
        if users is None or items is None:
            return of_users, of_items
        return of_users.index_select(0, users), of_items.index_select(0, items)

    def _sums_for(self, wanted: Tensor) -> Tensor:
        """Sum the layers for these nodes, computing the last layer for them alone."""
        inner = _Propagate.apply(self.nodes, self, self.config.layers - 1)
        owners, edges = entries_of(self.offsets, wanted)
        strengths, neighbours = self.strengths[edges], self.neighbours[edges]
        outer = entry_sums(strengths, inner, owners, neighbours, len(wanted))
        return outer + self.nodes.index_select(0, wanted)


class _Propagate(torch.autograd.Function):
    """(1 + Â + … + Â^layers)·E. That matrix is symmetric, so the backward pass is the same."""

    @staticmethod
    def forward(ctx: Any, nodes: Tensor, graph: LightGCN, layers: int) -> Tensor:
        ctx.graph, ctx.layers = graph, layers
        sums, matrix = nodes.detach(), (graph.offsets, graph.neighbours, graph.strengths)
        for _ in range(layers):
            sums = add_product(nodes, *matrix, sums)
        return sums

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _Propagate.apply(grad, ctx.graph, ctx.layers), None, None
