"""Two reference methods, which read labels that the denoisers do not have.

`weighted` uses the signal as confidence. A positive's weight is its signal's percentile, raised to
a power and scaled to a mean of 1. Percentiles make ratings, dwell times and counts work alike. A
row without a signal is taken as the median. Given `--weights`, it uses those instead.

`clean-only` shows what perfect denoising would bring. Rows that fail `--clean` have no weight in
the loss. As with every denoiser, they stay in LightGCN's graph and CDAE's input.
"""

from typing import Annotated

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from siftrec.common.component import Spec
from siftrec.common.options import Options, Search
from siftrec.data.interactions import Interactions
from siftrec.learned.batches import Batch
from siftrec.learned.losses import sample_losses
from siftrec.learned.method import Method
from siftrec.learned.model import Learned
from siftrec.learned.run import Run
from siftrec.scoring.weighting import Percentiles


class RowWeighted(Method):
    """Plain training in which each positive has a fixed weight."""

    reads_labels = True
    weights: Tensor

    def __init__(self, config: Options, run: Run) -> None:
        super().__init__(config, run)
        weights = np.append(self.row_weights(run.train), 1)  # A negative's row is −1.
        self.register_buffer("weights", torch.from_numpy(weights).float(), persistent=False)

    def row_weights(self, train: Interactions) -> np.ndarray:
        raise NotImplementedError

    def loss(self, batch: Batch) -> Tensor:
        return sample_losses(self.run.model, batch).dot(self.weights.take(batch.rows)) / batch.size


class Weighted(RowWeighted):
    """A reference: the stronger a row's signal, the more it counts."""

    class Config(Options):
        power: Annotated[NonNegativeFloat, Search(0.25, 4, log=True)] = 1
        """How steeply the weight rises with the signal's percentile."""

    @classmethod
    def obstacle(cls, model: Spec[Learned], train: Interactions) -> str | None:
        lacks = train.signal is None and train.weights is None
        return "it needs a numeric signal in the training rows, or --weights" if lacks else None

    def row_weights(self, train: Interactions) -> np.ndarray:
        if (levels := train.weights) is None:
            assert train.signal is not None
            levels = Percentiles.of(train.signal)(train.signal)
        weights = levels**self.config.power
        return weights / weights.mean()


class CleanOnly(RowWeighted):
    """A reference: trains only on the rows that pass --clean."""

    name = "clean-only"

    @classmethod
    def obstacle(cls, model: Spec[Learned], train: Interactions) -> str | None:
        if train.clean is None:
            return "it needs --clean, and a signal in the training rows"
        return None if train.clean.any() else "no training row passes --clean"

    def row_weights(self, train: Interactions) -> np.ndarray:
        assert train.clean is not None
        return train.clean / train.clean.mean()
