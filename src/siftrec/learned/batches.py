"""An epoch's samples, which are drawn in one call, shuffled once and then sliced."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from siftrec.common.compiled import compiled
from siftrec.data.interactions import Indices, Interactions
from siftrec.data.sampling import unseen_items
from siftrec.learned.table import Table, squares


class Batch(NamedTuple):
    """Labelled pairs; or, with `negatives`, triples whose labels are all 1."""

    users: Tensor
    items: Tensor
    rows: Tensor
    """Each positive's row in its interactions, or −1 for a negative. Methods index state by it."""
    labels: Tensor
    negatives: Tensor | None = None

    @classmethod
    def of(
        cls, users: Indices, items: Indices, rows: Indices, negatives: Indices | None = None
    ) -> "Batch":
        labels = (rows >= 0).astype(np.float32)
        arrays = [users, items, rows, labels] + ([] if negatives is None else [negatives])
        return cls(*map(torch.from_numpy, arrays))

    @classmethod
    def concatenate(cls, batches: Sequence["Batch"]) -> "Batch":
        return cls(*(torch.cat(c) for c in zip(*batches, strict=True) if c[0] is not None))

    @property
    def size(self) -> int:
        return self.users.shape[0]

    def reads(self, users: Table, items: Table) -> list[tuple[Table, Tensor]]:
        """Pair each table with the rows that the samples take from it."""
        reads = (users, self.users), (items, self.items), (items, self.negatives)
        return [(table, rows) for table, rows in reads if rows is not None]

    def mean_square(self, users: Table, items: Table, scale: float = 1) -> Tensor:
        """Compute `scale` times the mean, over samples, of their embeddings' squared norms."""
        return squares(self.reads(users, items), scale / self.size)

    def take(self, places: Tensor) -> "Batch":
        return Batch(*(column.index_select(0, places) for column in self if column is not None))

    def shuffled(self, rng: np.random.Generator) -> "Batch":
        order = rng.permutation(self.size)  # NumPy gathers single numbers faster than PyTorch.
        return Batch(*(torch.from_numpy(c.numpy().take(order)) for c in self if c is not None))

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(column.to(device) for column in self if column is not None))

    def split(self, size: int) -> Iterator["Batch"]:
        """Yield batches of `size`. The last one may be shorter."""
        if self.size:
            pieces = [column.split(size) for column in self if column is not None]
            yield from (Batch(*columns) for columns in zip(*pieces, strict=True))


def with_negatives(
    positives: Interactions,
    seen: Interactions,
    rng: np.random.Generator,
    pairwise: bool,
    per_positive: int = 1,
) -> Batch:
    """Draw negatives from outside `seen` for every positive. The samples are sorted by user."""
    users = positives.users.repeat(per_positive) if per_positive > 1 else positives.users
    negatives = unseen_items(users, seen, rng)
    if pairwise:
        rows = np.flatnonzero(negatives >= 0)
        users, negatives, rows = users[rows], negatives[rows], rows // per_positive
        return Batch.of(users, positives.items[rows], rows, negatives)
    # A line of these tables is one positive, followed by its negatives.
    items = np.column_stack([positives.items, negatives.reshape(-1, per_positive)])
    row_numbers = np.full_like(items, -1)
    row_numbers[:, 0] = np.arange(len(items))
    users, exists = positives.users.repeat(1 + per_positive), items.ravel() >= 0
    return Batch.of(users[exists], items.ravel()[exists], row_numbers.ravel()[exists])


def user_batches(
    train: Interactions, rng: np.random.Generator, size: int, per_positive: int = 1
) -> Iterator[Batch]:
    """Yield batches of `size` whole users, as an autoencoder needs.

    A user's samples are the set of their items and of `per_positive` times as many uniform draws.
    """
    order = rng.permutation(train.n_users)
    for users in np.split(order, range(size, train.n_users, size)):
        if n_rows := train.user_counts[users].sum():
            draws = rng.integers(train.n_items, size=n_rows * per_positive)
            samples = _merge_draws(
                users, train.offsets, train.items, draws, per_positive, train.n_items
            )
            yield Batch.of(*samples)


@compiled
def _merge_draws(
    users: Indices,
    offsets: Indices,
    items: Indices,
    draws: Indices,
    per_positive: int,
    n_items: int,
) -> tuple[Indices, Indices, Indices]:
    most = len(draws) + len(draws) // per_positive
    owners, chosen, rows = np.empty((3, most), np.int64)
    taken_by = np.full(n_items, -1)
    count = drawn = 0
    for user in users:
        for row in range(offsets[user], offsets[user + 1]):
            owners[count], chosen[count], rows[count] = user, items[row], row
            taken_by[items[row]] = user
            count += 1
        for _ in range((offsets[user + 1] - offsets[user]) * per_positive):
            item = draws[drawn]
            drawn += 1
            owners[count], chosen[count], rows[count] = user, item, -1
            count += taken_by[item] != user
            taken_by[item] = user
    return owners[:count], chosen[:count], rows[:count]
