"""CF2's generators, which change a user's attention in order to reverse a triple.

The hard and soft generators seek the smallest such change. A well-regularised scorer leaves almost
nothing to flip under the paper's settings, so α is in units of the scorer's own sensitivity: the
mean squared norm of a margin's gradient.

The random baseline draws a change from U(−1, 1) on the mask, and keeps it if |δ| ≥ |κ|. As in the
paper, the scorer then says which item wins. The released code reverses every triple.
"""

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from siftrec.common.options import Search
from siftrec.learned.batches import Batch
from siftrec.learned.methods.counterfactual import ChangeGenerator, Counterfactual, most_attended

PROBES = 1024
"""The number of triples on which the scorer's sensitivity is measured."""
MaskSize = Annotated[PositiveInt, Field(description="K: how many of a user's aspects may change.")]


class SmallestChange(Counterfactual):
    """Finds each change by solving a `changes.Problem`."""

    class Config(Counterfactual.Config):
        alpha: Annotated[PositiveFloat, Search(1, 50, log=True)] = 5
        """The weight of reversing a triple. A typical margin can move by up to a quarter of it."""
        flip: Literal["softplus", "log-sigmoid"] = "softplus"
        """The term that rewards the reversal: the authors' code's, or the paper's."""
        constrained: bool = True
        """If not, there is neither mask nor L1 term: the ablation -cst."""

    @property
    def l1(self) -> float:
        return 0

    def make_generator(self, triples: Batch) -> ChangeGenerator:
        config, probes = self.config, self.problem(next(triples.split(PROBES)))
        rows = torch.arange(len(probes.low), device=probes.low.device)
        _, slopes = probes.tangent(rows, torch.zeros_like(probes.low))
        sensitivity = float((slopes * (probes.high > probes.low)).square().sum(1).mean())
        alpha, log_sigmoid = config.alpha / max(sensitivity, 1e-12), config.flip == "log-sigmoid"
        return lambda part: self.problem(part).solve(config.kappa, alpha, self.l1, log_sigmoid)


class CFHard(SmallestChange):
    """CF2: also trains on preferences reversed by changing a user's most attended aspects."""

    name = "cf-hard"

    class Config(SmallestChange.Config):
        mask: MaskSize = 60

    def movable(self, attention: Tensor) -> Tensor:
        return most_attended(attention, self.config.mask if self.config.constrained else None)


class CFSoft(SmallestChange):
    """CF2: also trains on preferences reversed by changing a few of any aspects."""

    name = "cf-soft"

    class Config(SmallestChange.Config):
        l1: NonNegativeFloat = 1
        """The weight of the L1 term, which keeps a change to few aspects."""

    @property
    def l1(self) -> float:
        return self.config.l1 if self.config.constrained else 0


class CFRand(Counterfactual):
    """CF2's baseline: changes attention at random, and lets the scorer say which item wins."""

    name = "cf-rand"

    class Config(Counterfactual.Config):
        mask: MaskSize = 60

    def movable(self, attention: Tensor) -> Tensor:
        return most_attended(attention, self.config.mask)

    def make_generator(self, triples: Batch) -> ChangeGenerator:
        rng = self.run.random("changes")

        def change(part: Batch) -> tuple[Tensor, Tensor]:
            problem = self.problem(part)
            noise = torch.from_numpy(2 * rng.random(problem.low.shape, np.float32) - 1)
            changes = noise.to(problem.low.device).clamp(problem.low, problem.high)
            return changes, problem.margin(torch.arange(part.size, device=changes.device), changes)

        return change

    def accepts(self, margins: Tensor) -> Tensor:
        return margins.abs() >= -self.config.kappa
