"""The embedding table."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


class Table(nn.Module):
    """A vector for each user or item, drawn from N(0, scale²).

    Call it with row numbers while training: an optimiser then updates only the rows that were read.
    `weight` is the whole table, and is up to date whenever the model is ranking.
    """

    def __init__(self, n_rows: int, dim: int, scale: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(n_rows, dim) * scale)
        self.reader: Callable[[Tensor], Tensor] | None = None

    def forward(self, rows: Tensor) -> Tensor:
        return self.reader(rows) if self.reader else nn.functional.embedding(rows, self.weight)
