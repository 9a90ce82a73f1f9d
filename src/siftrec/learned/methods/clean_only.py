"""A reference that shows what perfect denoising would bring.

Rows that fail `--clean` have no weight in the loss. As with every denoiser, they stay in LightGCN's
graph and CDAE's input.
"""

import numpy as np

from siftrec.common.component import Spec
from siftrec.data.interactions import Interactions
from siftrec.learned.methods.weighted import RowWeighted
from siftrec.learned.model import Learned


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
