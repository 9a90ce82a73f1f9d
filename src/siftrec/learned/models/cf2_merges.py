"""The ways in which CF2 merges a user's attention and an item's quality.

With a and b the scaled rows of A and B, x = a·W_U and y = b·W_I:

    P: m = x ⊙ y      A: m = x + y      H: m = [x ⊙ y; x′ + y′]
    AT: m = (w ⊙ a ⊙ b)·W,  w = softmax over aspects of (w₁·a + w₂·b)
"""

from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor, nn

from siftrec.learned.aspects import Entries
from siftrec.learned.kernels.dense import matmul

Layer = Callable[[Tensor], Tensor]
"""Maps users to a linear layer's outputs for every item, of shape outputs × users × items."""


class Merge(nn.Module):
    """Turns a and b into m. b may have several rows for each of a's, in blocks."""

    gain: ClassVar[float]
    """Scales the weights. A step moves many rows at once, which would destabilise the score."""

    def __init__(self, n_aspects: int, dim: int) -> None:
        super().__init__()
        self.for_users = nn.Parameter(torch.randn(n_aspects, dim) * 0.01)
        self.for_items = nn.Parameter(torch.randn(n_aspects, dim) * 0.01)

    def vectors(self, a: Entries, b: Entries) -> tuple[Tensor, Tensor]:
        return a.times(self.for_users * self.gain), b.times(self.for_items * self.gain)

    def layer(self, a: Entries, b: Entries, weights: Tensor) -> Layer:
        """Compute m·weights for all users and items, without building m."""
        raise NotImplementedError


class Product(Merge):
    gain = 0.3

    def forward(self, a: Entries, b: Entries) -> Tensor:
        x, y = self.vectors(a, b)
        return x * y.view(-1, *x.shape)

    def layer(self, a: Entries, b: Entries, weights: Tensor) -> Layer:
        x, y = self.vectors(a, b)
        by_column = y.T.contiguous()

        def outputs(users: Tensor) -> Tensor:
            terms = (weights.T[:, None] * x[users]).flatten(0, 1)
            return matmul(terms, by_column).view(weights.shape[1], len(users), -1)

        return outputs


class Sum(Merge):
    gain = 0.01

    def forward(self, a: Entries, b: Entries) -> Tensor:
        x, y = self.vectors(a, b)
        return x + y.view(-1, *x.shape)

    def layer(self, a: Entries, b: Entries, weights: Tensor) -> Layer:
        x, y = (matmul(weights.T, vectors.T) for vectors in self.vectors(a, b))
        return lambda users: x[:, users, None] + y[:, None]


class Attentive(Merge):
    """The softmax is scaled to a mean of 1, which W could undo, so that m does not vanish."""

    gain = 0.2

    def __init__(self, n_aspects: int, dim: int) -> None:
        nn.Module.__init__(self)
        self.mix = nn.Parameter(torch.randn(n_aspects, dim) * 0.01)
        self.sharpness = nn.Parameter(torch.full((2,), 0.5))

    def forward(self, a: Entries, b: Entries) -> Tensor:
        # a ⊙ b is empty wherever a is, and elsewhere the softmax needs only the item's total.
        (n_users, n_aspects), n_pairs = a.shape, b.shape[0]
        rows = (torch.arange(0, n_pairs, n_users, device=a.rows.device)[:, None] + a.rows).view(-1)
        columns, left = (part.repeat(n_pairs // n_users) for part in (a.columns, a.values))
        right = b.at(rows, columns)
        by_user, by_item = self.sharpness
        raised = (by_item * right).exp()
        weights = (by_user * left).exp() * raised
        totals = left.new_full((n_pairs,), n_aspects).index_add(0, rows, weights - raised)
        totals = totals.index_add(0, b.rows, (by_item * b.values).expm1())
        merged = Entries(rows, columns, weights * left * right, b.shape).times(self.mix * self.gain)
        return (merged * (n_aspects / totals[:, None])).view(-1, n_users, merged.shape[1])

    def layer(self, a: Entries, b: Entries, weights: Tensor) -> Layer:
        attention, quality = a.dense(), b.dense().T.contiguous()
        raised, mixed = (self.sharpness[1] * quality).exp(), (self.mix * self.gain @ weights).T
        item_totals, weighted = raised.sum(0), raised * quality * len(quality)

        def outputs(users: Tensor) -> Tensor:
            used = attention[users].any(0).nonzero()[:, 0]
            left = attention[users][:, used]
            excess = (self.sharpness[0] * left).expm1()
            totals = matmul(excess, raised[used]).add_(item_totals)
            terms = (mixed[:, None, used] * ((excess + 1) * left)).flatten(0, 1)
            return matmul(terms, weighted[used]).view(len(mixed), len(users), -1).div_(totals)

        return outputs
