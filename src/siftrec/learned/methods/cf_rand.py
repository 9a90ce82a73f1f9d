"""The baseline for CF2's generators: a change drawn from U(−1, 1) on the mask, kept if |δ| ≥ |κ|.

As in the paper, the scorer then says which item wins. The released code reverses every triple.
"""

import numpy as np
import torch
from torch import Tensor

from siftrec.learned.batches import Batch
from siftrec.learned.methods.counterfactual import Changer, Counterfactual, Mask, most_attended


class CFRand(Counterfactual):
    """CF2's baseline: changes attention at random, and lets the scorer say which item wins."""

    name = "cf-rand"

    class Config(Counterfactual.Config):
        mask: Mask = 60

    def movable(self, attention: Tensor) -> Tensor:
        return most_attended(attention, self.config.mask)

    def changer(self, triples: Batch) -> Changer:
        rng = self.run.random("changes")

        def change(part: Batch) -> tuple[Tensor, Tensor]:
            problem = self.problem(part)
            noise = torch.from_numpy(2 * rng.random(problem.low.shape, np.float32) - 1)
            changes = noise.to(problem.low.device).clamp(problem.low, problem.high)
            return changes, problem.margin(torch.arange(part.size, device=changes.device), changes)

        return change

    def accepts(self, margins: Tensor) -> Tensor:
        return margins.abs() >= -self.config.kappa
