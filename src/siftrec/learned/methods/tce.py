"""Truncated cross-entropy (Wang et al., WSDM 2021).

At step t, a batch of B samples drops its k positives with the largest loss:

    k = B − ⌊(1 − rate)·B⌋,    rate = drop_rate · min(1, t / (ramp_steps − 1))

Departures: k is capped at the number of positives. By default the ramp is the model's warm-up, so
that it finishes on data of any size, and the rate is lower than the paper's 0.2, which with one
negative a row drops four positives in ten. Under a pairwise loss, every triple is a positive.
"""

from math import floor
from typing import Annotated

from pydantic import Field, PositiveInt
from torch import Tensor

from siftrec.common.options import Options, Search
from siftrec.learned.losses import trimmed_mean
from siftrec.learned.method import Method


class TCE(Method):
    """T-CE: each batch drops the positives with the largest loss."""

    class Config(Options):
        drop_rate: Annotated[float, Field(ge=0, lt=1), Search(0.01, 0.3, log=True)] = 0.05
        """The share of the whole batch that is dropped, negatives counted."""
        ramp_steps: PositiveInt | None = None
        """Steps over which the rate rises from 0. By default, the model's warm-up."""

    relative_cost = 1.3

    @property
    def rate(self) -> float:
        ramp = self.config.ramp_steps or self.run.warmup_steps
        return self.config.drop_rate * min(1, self.run.step / max(ramp - 1, 1))

    def objective(self, losses: Tensor, labels: Tensor) -> Tensor:
        return trimmed_mean(losses, share_of(len(losses), self.rate), among=labels)


def share_of(size: int, rate: float) -> int:
    """Count the samples out of `size` that a rate drops, rounding up as the paper's code does."""
    return size - floor((1 - rate) * size)
