"""The contract of a model that learns from the aspects in reviews."""

from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Tensor

from siftrec.common.compiled import compiled
from siftrec.data.interactions import Indices, Interactions
from siftrec.learned.kernels.sparse import entry_sums
from siftrec.learned.model import Learned
from siftrec.models.estimator import NEEDS_REVIEWS
from siftrec.reviews.extraction import with_mentions
from siftrec.reviews.matrices import Aspects, Profiles

AspectCount = Annotated[
    int, Field(ge=1, le=10_000, description="How many of the most frequent aspects are used.")
]


class Entries(NamedTuple):
    """Some rows of A or B in sparse form, on the scale of 0 to 5."""

    rows: Tensor
    columns: Tensor
    values: Tensor
    shape: tuple[int, int]

    @classmethod
    def of(cls, dense: Tensor, present: Tensor | None = None) -> "Entries":
        """Take the cells that are `present` or, by default, those that are not 0."""
        rows, columns = (dense if present is None else present).nonzero().T.contiguous()
        values = dense.reshape(-1).gather(0, rows * dense.shape[1] + columns)
        return cls(rows, columns, values, (len(dense), dense.shape[1]))

    def dense(self) -> Tensor:
        places, size = self.rows * self.shape[1] + self.columns, self.shape[0] * self.shape[1]
        return self.values.new_zeros(size).scatter_(0, places, self.values).view(self.shape)

    def at(self, rows: Tensor, columns: Tensor) -> Tensor:
        return self.dense().view(-1).gather(0, rows * self.shape[1] + columns)

    def times(self, matrix: Tensor) -> Tensor:
        return entry_sums(self.values, matrix, self.rows, self.columns, self.shape[0])


class AspectModel(Learned):
    """A model with the matrices A and B of its training rows."""

    class Config(Learned.Config):
        aspects: AspectCount = 500
        impute: bool = False
        """Fill the empty cells of A and B from a factorisation of the others."""

    def __init__(self, config: Any, train: Interactions) -> None:
        super().__init__(config, train)
        self.aspects = Aspects.of(train, config.aspects, config.impute)
        self._pairs = train.pairs

    @classmethod
    def prepared(cls, train: Interactions) -> Interactions:
        return replace(with_mentions(train), texts=None)

    @classmethod
    def obstacle(cls, config: Any, train: Interactions) -> str | None:
        if train.texts is None and train.mentions is None:
            return NEEDS_REVIEWS
        if not any(with_mentions(train).mentions):  # type: ignore[arg-type]
            return "no aspect was found in the training reviews, which must be in English"
        return None

    @classmethod
    def memory(cls, config: Any, train: Interactions) -> float:
        imputed_cells = config.aspects * (train.n_users + train.n_items) if config.impute else 0
        return super().memory(config, train) + 24 * imputed_cells

    def own_rows(self, users: Tensor, items: Tensor) -> Tensor:
        """Find each pair's training row, or −1 if it has none."""
        wanted = (users.long() << 32 | items).numpy(force=True)
        rows = np.searchsorted(self._pairs, wanted).clip(max=len(self._pairs) - 1)
        return torch.from_numpy(np.where(self._pairs[rows] == wanted, rows, -1)).to(users.device)

    def one_row_each(self, users: Tensor, items: Tensor, own: Tensor) -> Tensor:
        """Return `own`. While training, a pair without a row gets another row of its user.

        Otherwise a missing review would give the positives away.
        """
        if not self.training:
            return own
        starts, counts = (
            torch.from_numpy(array[users.numpy(force=True)]).to(users.device)
            for array in (self.history.offsets, self.history.user_counts)
        )
        return own.where((own >= 0) | (counts == 0), starts + items % counts.clamp(min=1))

    def attention(self, users: Tensor, without: Tensor | None = None, drop: float = 0) -> Entries:
        """Return rows of A, each leaving out the review that `without` names, unless that is −1."""
        return self._entries(self.aspects.attention, users, without, drop)

    def quality(self, items: Tensor, without: Tensor | None = None, drop: float = 0) -> Entries:
        """Return rows of B in the same way. `drop` is the probability of dropping a cell."""
        return self._entries(self.aspects.quality, items, without, drop)

    def _entries(
        self, profiles: Profiles, owners: Tensor, without: Tensor | None, drop: float
    ) -> Entries:
        matrix, changes, numbers = profiles.matrix, profiles.without, owners.numpy(force=True)
        size = int((matrix.indptr[numbers + 1] - matrix.indptr[numbers]).sum())
        draws = np.random.default_rng(int(torch.randint(2**62, ()))).bytes(size) if drop else b""
        arrays = _gather(
            numbers,
            np.full(len(numbers), -1) if without is None else without.numpy(force=True),
            (matrix.indptr, matrix.indices, matrix.data),
            (changes.indptr, changes.indices, changes.data),
            np.frombuffer(draws or bytes(size), np.uint8),
            round(256 * drop),
        )
        rows, columns, values = (torch.from_numpy(array).to(self.device) for array in arrays)
        return Entries(rows, columns, values, (len(owners), matrix.shape[1]))


class Attends(AspectModel):
    """A model that can score with other rows of A and B than the real ones."""

    @classmethod
    def prepared(cls, train: Interactions) -> Interactions:
        """Keep the text too, because explanations quote it."""
        return with_mentions(train)

    def score_with(
        self, users: Tensor, attention: Entries, items: Tensor, quality: Entries
    ) -> Tensor:
        """Score m items for each of n users. `items` is flat, and the result is m × n."""
        raise NotImplementedError


def sample_cells(matrix: csr_array, count: int, device: torch.device) -> tuple[Tensor, ...]:
    """Draw stored cells uniformly with replacement, and return their rows, columns and values."""
    places = np.sort(torch.randint(matrix.nnz, (count,)).numpy())  # Sorting speeds up the search.
    rows = np.searchsorted(matrix.indptr, places, side="right") - 1
    arrays = rows, matrix.indices[places].astype(np.int64), matrix.data[places]
    return tuple(torch.from_numpy(array).to(device) for array in arrays)


@compiled
def _gather(
    owners: Indices, without: Indices, matrix: tuple, changes: tuple, draws: np.ndarray, drop: int
) -> tuple[Indices, Indices, np.ndarray]:
    (offsets, aspects, levels), (change_offsets, changed_aspects, changed_levels) = matrix, changes
    size = len(draws) + 1
    rows, columns = np.empty(size, np.int64), np.empty(size, np.int64)
    values, count, drawn = np.empty(size, np.float32), 0, 0
    for row, owner in enumerate(owners):
        change, last = 0, 0
        if without[row] >= 0:
            change, last = change_offsets[without[row]], change_offsets[without[row] + 1]
        for place in range(offsets[owner], offsets[owner + 1]):
            value = levels[place]
            if change < last and changed_aspects[change] == aspects[place]:
                value = changed_levels[change]
                change += 1
            rows[count], columns[count], values[count] = row, aspects[place], value
            count += (value > 0) & (draws[drawn] >= drop)
            drawn += 1
    return rows[:count], columns[:count], values[:count]
