"""The scorer of a PyTorch model that cannot be reduced to a few arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.common.threads import cached
from siftrec.data.interactions import REVIEW_FIELDS, Floats, Indices, Interactions
from siftrec.data.mentions import Mention, cells
from siftrec.learned.training.isolation import isolated, on_one_thread
from siftrec.scoring.archive import pack_json, unpack_json
from siftrec.scoring.query import Query
from siftrec.scoring.scorers import Scorer, StoredNetwork, Vectors

ScoreFunction = Callable[[Tensor], Tensor]
"""Maps user numbers, on the CPU, to their scores for every item. −∞ rules an item out."""

GPU_BLOCK = 2**26


@runtime_checkable
class Embeds(Protocol):
    """A model that ranks by the dot product of a user's vector and an item's."""

    def embeddings(
        self, users: Tensor | None = None, items: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the embeddings of these users and items. By default, return all of them."""


@runtime_checkable
class FoldsIn(Protocol):
    """A model that can score someone whom it was not trained on."""

    def score_histories(self, histories: csr_array) -> Tensor:
        """Score all items for each row of a binary matrix of visitors × items."""


@dataclass(frozen=True, eq=False)
class Network(Scorer):
    """Scores with PyTorch on one thread, since its thread pool hangs in a forked process."""

    model: Any

    @classmethod
    def rebuild(cls, spec: Spec[Any], stored: StoredNetwork, rows: Interactions) -> "Network":
        reviews = {name: unpack_json(array) for name, array in stored.reviews.items()}
        if "mentions" in reviews:
            reviews["mentions"] = (tuple(map(Mention._make, said)) for said in reviews["mentions"])
        columns: dict[str, Any] = {name: cells(column) for name, column in reviews.items()}
        with isolated():
            model = spec.build(replace(rows, **columns))
            model.load_state_dict({n: torch.from_numpy(w) for n, w in stored.weights.items()})
        return cls(model.eval())

    @on_one_thread()
    def scores(self, query: Query) -> Floats:
        return self._scores(query).contiguous().numpy(force=True)

    @on_one_thread()
    def likeness(self, items: Indices) -> Floats:
        size = len(items)
        alone = Interactions(np.arange(size), items, size, self.model.history.n_items)
        return self.model.score_histories(alone.matrix).float().contiguous().numpy()

    def best_on_device(self, query: Query, k: int) -> tuple[Indices, Floats] | None:
        if len(query.users) and any(weight.is_cuda for weight in self.model.parameters()):
            count = -(-len(query.users) * self.model.history.n_items // GPU_BLOCK)
            blocks = np.array_split(np.arange(len(query.users)), min(count, len(query.users)))
            items, scores = zip(*(self._best(query.take(b), k) for b in blocks), strict=True)
            return np.concatenate(items), np.concatenate(scores)
        return None

    def for_serving(self) -> Scorer:
        return Network(self.model.cpu())

    def for_saving(self) -> StoredNetwork:
        rows, weights = self.model.saved_rows(), self.model.state_dict()
        reviews = {name: getattr(rows, name) for name in REVIEW_FIELDS}
        return StoredNetwork(
            {name: weight.numpy(force=True) for name, weight in weights.items()},
            {
                name: pack_json(column.tolist())
                for name, column in reviews.items()
                if column is not None
            },
        )

    @property
    def takes_history(self) -> bool:
        return isinstance(self.model, FoldsIn)

    @property
    def relates_items(self) -> bool:
        return self.takes_history

    @property
    @on_one_thread()
    def vectors(self) -> Vectors | None:
        if not isinstance(self.model, Embeds):
            return None
        return Vectors(*(side.numpy(force=True) for side in self.model.embeddings()))

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        """The cached function cannot be pickled, so leave it to be rebuilt."""
        return Network, (self.model,)

    @cached
    def _function(self) -> ScoreFunction:
        return self.model.ranker()

    def _scores(self, query: Query) -> Tensor:
        if query.is_history:
            return self.model.score_histories(query.history.matrix).float()
        scores = self._function(torch.from_numpy(query.users)).float()
        if scores.shape != (wanted := (len(query.users), self.model.history.n_items)):
            raise SiftrecError(
                f"The model's ranker gave scores of shape {tuple(scores.shape)}. "
                f"It must give users × items: here {wanted}."
            )
        return scores

    @on_one_thread()
    def _best(self, query: Query, k: int) -> tuple[Indices, Floats]:
        # Adding 0.0 makes a copy, in which −0.0 is zero.
        scores = (self._scores(query) + 0.0).nan_to_num_(-torch.inf, torch.inf, -torch.inf)
        masked = query.excluded.of_users(query.owners)
        scores[torch.as_tensor(masked.users), torch.as_tensor(masked.items)] = -torch.inf
        if query.barred is not None:
            scores[:, torch.as_tensor(query.barred)] = -torch.inf
        # `topk` breaks ties as it likes, so each score and its item are packed into one integer.
        bits = scores.view(torch.int32)
        keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).long() << 32
        best = (keys - torch.arange(scores.shape[1], device=scores.device)).topk(k).indices
        values = scores.gather(1, best).cpu().numpy()
        return np.where(values > -np.inf, best.cpu().numpy(), -1), values
