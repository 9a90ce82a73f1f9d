"""The embedding table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class Table(nn.Module):
    """A vector for each user or item, drawn from N(0, scale²).

    Call it with row numbers while training: an optimiser then updates only the rows that were read.
    Without them it gives the whole table, which is up to date whenever the model is ranking.
    """

    def __init__(self, n_rows: int, dim: int, scale: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(n_rows, dim) * scale)
        self.reader: Callable[[Tensor], Tensor] | None = None

    def forward(self, rows: Tensor | None = None) -> Tensor:
        if rows is None:
            return self.weight
        return self.reader(rows) if self.reader else nn.functional.embedding(rows, self.weight)


@contextmanager
def dense_gradients(module: nn.Module) -> Iterator[None]:
    """Within this, gradients reach whole tables, as second derivatives need. Settle them first."""
    readers = {table: table.reader for table in module.modules() if isinstance(table, Table)}
    for table in readers:
        table.reader = None
    try:
        yield
    finally:
        for table, reader in readers.items():
            table.reader = reader
