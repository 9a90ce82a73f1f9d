"""The triples that CF2's generator kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from siftrec.data.interactions import Indices
from siftrec.learned.aspects import AspectModel
from siftrec.learned.batches import Batch

EXAMPLES, ASPECTS_SHOWN = 3, 3


@dataclass(frozen=True, eq=False)
class Generated:
    triples: Batch
    """Real triples, labelled 0 where the change reverses them."""
    changes: csr_array
    tried: int
    unchanged: int
    """How many of the triples that were tried were already reversed without any change."""

    def __len__(self) -> int:
        return self.triples.size

    def take(self, rows: Indices) -> tuple[Batch, Tensor]:
        places, changes = (
            torch.from_numpy(array).to(self.triples.users.device)
            for array in (rows, self.changes[rows].toarray())
        )
        return self.triples.take(places), changes

    def summary(self, model: AspectModel) -> dict[str, Any]:
        """`size` is a kept change's mean L2 norm, and `support` the mean number of its aspects."""
        count, support = max(len(self), 1), np.diff(self.changes.indptr)
        reversed_by_change = np.flatnonzero(
            (self.triples.labels.cpu().numpy() == 0) & (support > 0)
        )
        return {
            "tried": self.tried,
            "accepted": len(self) / self.tried,
            "unchanged": self.unchanged / self.tried,
            "size": float(np.sqrt(self.changes.power(2).sum(1)).sum() / count),
            "support": float(support.sum() / count),
            "examples": [self._describe(row, model) for row in reversed_by_change[:EXAMPLES]],
        }

    def _describe(self, row: int, model: AspectModel) -> dict[str, Any]:
        """Users and items are numbers. Each of `changes` is an aspect, before and after."""
        triple, (change,) = self.take(np.array([row]))
        assert triple.negatives is not None
        (before,) = model.attention(triple.users, triple.rows).dense()
        support = int(change.count_nonzero())
        largest = change.abs().topk(min(ASPECTS_SHOWN, support)).indices.tolist()
        return {
            "user": int(triple.users),
            "item": int(triple.items),
            "rival": int(triple.negatives),
            "support": support,
            "changes": [
                (model.aspects.names[f], float(before[f]), float(before[f] + change[f]))
                for f in largest
            ],
        }
