"""A polynomial and a low-pass filter on the graph of items (Shen et al., CIKM 2021; Park et al.,
SIGIR 2024), stored as a sparse matrix plus a low-rank one.

    R = U^−½·X·I^−½,    V = the first `dim` right singular vectors of R
    scores = X·I^−balance·(each item's largest `neighbours` of RᵀR + smoothing·V·Vᵀ)·I^balance

U and I hold the users' and items' numbers of rows. Memory grows only as the data does.
"""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from siftrec.common.options import Search
from siftrec.data.interactions import Interactions
from siftrec.models.itemknn import ByOrder, ItemKNN
from siftrec.models.svd import SVD
from siftrec.models.weighting import ItemToItem
from siftrec.scoring.scorers import Blend, Scorer

ROWS_AT_ONCE = 1024


class GraphFilter(ItemToItem):
    """Normalised neighbours plus a low-rank filter. Strong on large, sparse catalogues."""

    name = "graph-filter"

    class Config(ByOrder):
        neighbours: Annotated[PositiveInt, Search(30, 1000, log=True)] = 500
        """Similar items kept for each item."""
        balance: Annotated[float, Field(ge=0, le=1), Search(0.1, 0.6)] = 0.4
        """How much more a rare item in a history counts, and a popular item in the list."""
        dim: Annotated[NonNegativeInt, Search(16, 512, log=True)] = 256
        """The rank of the low-pass filter, or 0 for none."""
        smoothing: Annotated[NonNegativeFloat, Search(0.01, 3, log=True)] = 0.2
        """The weight of that filter."""

    def solve(self) -> Blend:
        config, rows, evidence = self.config, self.rows, self.evidence()
        sizes = np.maximum(evidence.sum(0), 1e-6)
        scales = np.maximum(sizes, 1) ** np.float32(config.balance)
        # `itemknn` scales its votes to the rows' total weight, and P has them unscaled.
        unit = float((evidence.sum(1) / np.maximum(rows.user_counts, 1)).sum() / sizes.sum())
        del evidence
        sparse, *low_rank = (cls(own, rows, self.threads).solve() for cls, own in _parts(config))
        for start in range(0, rows.n_items, ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            sparse.similarities[block] *= scales[sparse.nearest[block]] * (
                unit / scales[block, None]
            )
        for scorer in low_rank:
            change = np.sqrt(np.maximum(sizes, 1)) / scales
            scorer.encoder[:] *= change[:, None]
            scorer.decoder[:] /= change
        return Blend((sparse, *low_rank), (1, config.smoothing)[: 1 + len(low_rank)])

    def refocus(self, scorer: Blend) -> Scorer:
        return replace(scorer, members=tuple(map(super().refocus, scorer.members)))

    @classmethod
    def memory(cls, config: Config, train: Interactions) -> float:
        return sum(part.memory(own, train) for part, own in _parts(config))

    @classmethod
    def seconds(cls, config: Config, train: Interactions) -> float:
        return sum(part.seconds(own, train) for part, own in _parts(config))

    @classmethod
    def seconds_per_user(cls, config: Config, train: Interactions) -> float:
        return sum(part.seconds_per_user(own, train) for part, own in _parts(config))


def _parts(config: GraphFilter.Config) -> list[tuple[Any, Any]]:
    """The models that give the two terms, each with its options."""
    parts: list[tuple[Any, dict[str, float]]] = [(ItemKNN, {"shrink": 0, "activity": 1})]
    if config.dim and config.smoothing:
        parts.append((SVD, {"balance": 0.5}))
    return [
        (cls, cls.Config(**config.model_dump(include=set(cls.Config.model_fields)) | own))
        for cls, own in parts
    ]
