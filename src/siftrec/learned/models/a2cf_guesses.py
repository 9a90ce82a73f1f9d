"""The network with which A2CF fills the empty cells of A or B."""

import numpy as np
import torch
from torch import Tensor, nn

from siftrec.common.compiled import compiled
from siftrec.data.interactions import Floats
from siftrec.learned.kernels.dense import Linear, matmul
from siftrec.learned.table import Table
from siftrec.reviews.matrices import TOP


class Side(nn.Module):
    """The users' or the items' vectors, and the network that guesses their cells."""

    def __init__(self, n_rows: int, dim: int) -> None:
        super().__init__()
        self.vectors = Table(n_rows, dim, scale=0.01)
        self.layer = Linear(2 * dim, 2 * dim)
        self.head = nn.Parameter(torch.randn(2 * dim) / (2 * dim) ** 0.5)
        self.kept: Tensor | None = None

    def forward(self, owners: Tensor, aspects: Tensor) -> Tensor:
        """The guess for each owner and aspect's vector."""
        joined = torch.cat([self.vectors(owners), aspects], 1)
        return _level((joined + self.layer(joined).relu_()) @ self.head)

    @torch.no_grad()
    def guesses(self, owners: Tensor, aspects: Tensor) -> Tensor:
        """Owners × aspects. While training, they are kept until `kept` is cleared."""
        if not self.training:
            return self._grid(self.vectors(owners), aspects)
        if self.kept is None:
            everyone = torch.arange(len(self.vectors.weight), device=owners.device)
            self.kept = self._grid(self.vectors(everyone), aspects)
        return self.kept.index_select(0, owners)

    def _grid(self, owners: Tensor, aspects: Tensor) -> Tensor:
        # The layer is a sum of an owner's part and an aspect's, so each is computed once.
        (for_owner, for_aspect), heads = self.layer.weight.T.chunk(2), self.head.chunk(2)
        parts = matmul(owners, for_owner), matmul(aspects, for_aspect) + self.layer.bias, self.head
        sums = torch.from_numpy(_rectified_sums(*(part.numpy(force=True) for part in parts)))
        return _level(
            sums.to(owners.device).add_(aspects @ heads[1]).add_(owners @ heads[0][:, None])
        )


def _level(logits: Tensor) -> Tensor:
    return logits.tanh_() * ((TOP - 1) / 2) + (TOP + 1) / 2  # This is 1 + 4·σ(2x).


@compiled
def _rectified_sums(left: Floats, right: Floats, weights: Floats) -> Floats:
    """`weights · ReLU(left[row] + right[column])` for every row and column."""
    sums, by_axis = np.zeros((len(left), len(right)), np.float32), right.T.copy()
    for row in range(len(left)):
        for axis in range(len(weights)):
            weight, part = weights[axis], left[row, axis]
            for column in range(len(right)):
                sums[row, column] += weight * max(part + by_axis[axis, column], np.float32(0))
    return sums
