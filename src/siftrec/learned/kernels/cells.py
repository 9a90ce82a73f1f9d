"""Samples of the cells of A or B, for a model that learns to predict them."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor


def sampled_cells(matrix: csr_array, count: int, device: torch.device) -> tuple[Tensor, ...]:
    """The rows, columns and values of stored cells, drawn uniformly with replacement."""
    places = np.sort(torch.randint(matrix.nnz, (count,)).numpy())  # Sorted, they are found faster.
    rows = np.searchsorted(matrix.indptr, places, side="right") - 1
    arrays = rows, matrix.indices[places].astype(np.int64), matrix.data[places]
    return tuple(torch.from_numpy(array).to(device) for array in arrays)
