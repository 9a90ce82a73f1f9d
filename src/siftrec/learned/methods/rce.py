"""Reweighted cross-entropy (Wang et al., WSDM 2021).

    loss = mean(w · ℓ),    w = exp(−exponent · ℓ), held constant

which weights each sample by the probability of its label, to the power `exponent`.
"""

from typing import Annotated

from pydantic import NonNegativeFloat
from torch import Tensor

from siftrec.common.options import Options, Search
from siftrec.learned.method import Method


class RCE(Method):
    """R-CE: the harder a sample is to fit, the less it counts."""

    class Config(Options):
        exponent: Annotated[NonNegativeFloat, Search(0.05, 1)] = 0.25
        """How sharply the weight falls (the paper's beta). 0 is plain training."""

    relative_cost = 1.1

    def objective(self, losses: Tensor, labels: Tensor) -> Tensor:
        return (losses * (-self.config.exponent * losses.detach()).exp()).mean()
