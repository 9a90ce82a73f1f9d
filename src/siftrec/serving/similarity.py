"""How alike a model finds two items."""

import numpy as np
import torch
from scipy.sparse import csr_array, eye_array
from torch import Tensor
from torch.nn.functional import normalize

from siftrec.fitting.auto.blend import Blend
from siftrec.learned.kernels.dense import matmul
from siftrec.learned.model import Embeds, FoldsIn, Model
from siftrec.models.popularity import Popularity
from siftrec.models.repeat import Repeat
from siftrec.scoring.ranking import Ranker
from siftrec.serving.abilities import unable


def item_ranker(model: Model) -> Ranker:
    """From items to their likeness to every item.

    It is the cosine of their vectors, or else the score for a visitor who has that item alone.
    """
    if not _relates_items(type(model)):
        raise unable(model, "has no measure of similar items", _relates_items)
    if isinstance(model, Embeds):
        vectors = normalize(model.embeddings()[1])
        return lambda items: matmul(vectors[items], vectors.T)
    alone: csr_array = eye_array(model.history.n_items, dtype=np.float32, format="csr")

    def likeness(items: Tensor) -> Tensor:
        assert isinstance(model, FoldsIn)
        score = model.likeness if isinstance(model, Blend) else model.score_histories
        scores = score(alone[items.numpy()])
        return scores.masked_fill(scores == 0, -torch.inf)  # Zero means that nothing links them.

    return likeness


def _relates_items(model: type[Model]) -> bool:
    return issubclass(model, Embeds | FoldsIn) and not issubclass(model, Popularity | Repeat)
