"""The embedding table, and the sums over its rows that models share.

These use plain PyTorch, unless a CPU optimiser manages the table. Then they go through `Lookups`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from siftrec.learned.kernels.lookups import Lookups
from siftrec.learned.kernels.row_adam import RowAdam


class Table(nn.Module):
    """A vector for each user or item, drawn from N(0, scale²).

    Call it with row numbers while training: an optimiser then updates only the rows that were read.
    Without them it gives the whole table, which is up to date whenever the model is ranking.
    """

    adam: RowAdam

    def __init__(self, n_rows: int, dim: int, scale: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(n_rows, dim) * scale)
        self.lookups: Lookups | None = None

    def forward(self, rows: Tensor | None = None) -> Tensor:
        if rows is None:
            return self.weight
        if self.lookups:
            return self.lookups.vectors(self.adam, rows)
        return nn.functional.embedding(rows, self.weight)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the optimiser out of a copy, since it would update the original's weights."""
        if self.lookups:
            self.adam.flush()
        return super().__getstate__() | {"lookups": None, "adam": None}


def products(
    left: Table,
    right: Table,
    users: Tensor,
    items: Tensor,
    negatives: Tensor | None = None,
    weights: nn.Parameter | None = None,
) -> Tensor:
    """Compute weights · (user ⊙ (item − negative)) for each sample."""
    if left.lookups and users.shape == items.shape:
        return left.lookups.products(left.adam, right.adam, users, items, negatives, weights)
    terms = left(users) * (right(items) if negatives is None else right(items) - right(negatives))
    return terms.sum(1) if weights is None else terms @ weights


def squares(reads: Sequence[tuple[Table, Tensor]], scale: float) -> Tensor:
    """Compute `scale` times the sum of the squared norms of these rows of these tables."""
    if lookups := reads[0][0].lookups:
        return lookups.squares([(table.adam, rows) for table, rows in reads], scale)
    return scale * torch.cat([table(rows) for table, rows in reads]).square().sum()


def tables_in(module: nn.Module) -> list[Table]:
    return [part for part in module.modules() if isinstance(part, Table)]


def release_tables(module: nn.Module) -> None:
    """Detach the optimiser after training, so that the tables no longer record lookups."""
    for table in tables_in(module):
        vars(table).update(table.__getstate__())


@contextmanager
def dense_gradients(module: nn.Module) -> Iterator[None]:
    """Let autograd reach whole tables, as second derivatives need. Flush the optimiser first."""
    taken = {table: table.lookups for table in tables_in(module)}
    for table in taken:
        table.lookups = None
    try:
        yield
    finally:
        for table, lookups in taken.items():
            table.lookups = lookups
