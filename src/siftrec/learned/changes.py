"""The smallest change τ of some aspects that brings a margin δ down to a target.

    minimise  ‖τ‖₂² + l1·‖τ‖₁ + α·flip(max(δ(τ), target)),    low ≤ τ ≤ high

This is the prox-linear method. With δ replaced by its tangent, of slope w, the solution is
τ = −softthreshold(λ·w, l1)/2, clipped, for one number λ, which bisection finds. So there is no step
size, zeros are exact, a linear scorer takes one round, and no row depends on another.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, softplus

from siftrec.common.compiled import compiled
from siftrec.learned.aspects import Attends, Entries
from siftrec.learned.batches import Batch
from siftrec.reviews.matrices import TOP

ROUNDS, SETTLED = 12, 1e-3
HOPELESS = 0.25
"""After one step, a row is given up if its tangent would close less than this share of the gap."""
OVERSHOOT = 0.01
"""The aim lies this far past the target, so that rounding cannot undo a success."""

Margin = Callable[[Tensor, Tensor], Tensor]
"""From some rows' numbers and their changes, to their margins."""


@dataclass(frozen=True)
class Problem:
    margin: Margin
    low: Tensor
    high: Tensor
    """Rows × aspects. Both bounds are 0 where an aspect may not change."""

    @classmethod
    def of_attention(
        cls, model: Attends, triples: Batch, attention: Tensor, movable: Tensor
    ) -> "Problem":
        """To reverse triples by changing these dense rows of A, within the scale."""
        present = movable | (attention > 0)

        def margin(rows: Tensor, change: Tensor) -> Tensor:
            changed = Entries.of(attention[rows] + change, present[rows])
            return margins_with(model, triples.take(rows), changed)

        return cls(margin, -attention * movable, (TOP - attention) * movable)

    def tangent(self, rows: Tensor, change: Tensor) -> tuple[Tensor, Tensor]:
        """These rows' margins and slopes."""
        with torch.enable_grad():
            margins = self.margin(rows, change := change.detach().requires_grad_())
            return margins.detach(), torch.autograd.grad(margins.sum(), change)[0]

    @torch.no_grad()
    def solve(
        self, target: float, alpha: float, l1: float = 0, log_sigmoid: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Each row's change and the margin that it gives. `flip` is softplus, or else ln σ."""

        def cost(change: Tensor, margins: Tensor) -> Tensor:
            flip = (logsigmoid if log_sigmoid else softplus)(margins.clamp(min=target - OVERSHOOT))
            return (change * change + l1 * change.abs()).sum(1) + alpha * flip

        rows = torch.arange(len(self.low), device=self.low.device)
        changes, reach = torch.zeros_like(self.low), self.low.new_ones(len(rows))
        margins, slopes = self.tangent(rows, changes)
        costs = cost(changes, margins)
        for steps in range(ROUNDS):
            rows = rows[margins[rows] > target]
            given = (rows, changes, margins, slopes, self.low, self.high, reach)
            trials, moves, gains = _trials(
                *(part.numpy(force=True) for part in given),
                *(target - OVERSHOOT, float(alpha), float(l1), log_sigmoid),
            )
            has_hope = steps == 0 or gains > HOPELESS * (margins[rows].numpy(force=True) - target)
            moving = torch.from_numpy((moves > SETTLED) & has_hope).to(rows.device)
            if not moving.any():
                break
            rows, tried = rows[moving], torch.from_numpy(trials).to(rows.device)[moving]
            new_margins, new_slopes = self.tangent(rows, tried)
            new_costs = cost(tried, new_margins)
            better = new_costs < costs[rows]
            reach[rows] = torch.where(better, 1, reach[rows] / 4)
            kept = rows[better]
            changes[kept], costs[kept] = tried[better], new_costs[better]
            margins[kept], slopes[kept] = new_margins[better], new_slopes[better]
        return changes, margins


def margins_with(model: Attends, triples: Batch, attention: Entries) -> Tensor:
    """Each triple's margin under this attention, without the review in its row."""
    assert triples.negatives is not None
    items = torch.cat([triples.items, triples.negatives])
    without = torch.cat([triples.rows, torch.full_like(triples.rows, -1)])
    scores = model.score_with(triples.users, attention, items, model.quality(items, without))
    return scores[0] - scores[1]


@compiled
def _trials(
    rows: np.ndarray,
    changes: np.ndarray,
    margins: np.ndarray,
    slopes: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    reach: np.ndarray,
    target: float,
    alpha: float,
    l1: float,
    log_sigmoid: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's next change, which is `reach` of the way to its tangent's solution; how far away
    that is; and how much lower the solution's margin should be."""
    trials = np.empty((len(rows), changes.shape[1]), np.float32)
    moves, gains = np.empty(len(rows)), np.empty(len(rows))
    for place, row in enumerate(rows):
        slope, now, trial = slopes[row], changes[row], trials[place]
        intercept = margins[row] - (slope * now).sum()
        # Under ln σ several λ can be stationary. Growing from near 0 finds the first.
        short, enough, force = 0.0, np.inf, alpha * 2.0**-24
        while enough - short > 1e-5 * force:
            margin = intercept + _push(trial, slope, low[row], high[row], force, l1)
            if margin <= target or force * (1 + exp(margin if log_sigmoid else -margin)) >= alpha:
                enough = force
            else:
                short = force
            force = min(4 * force, (short + enough) / 2)
            if enough < alpha * 2.0**-60:
                break
        margin = intercept + _push(trial, slope, low[row], high[row], enough, l1)
        gains[place] = margins[row] - margin
        if reach[row] < 1:
            trial[:] = now + reach[row] * (trial - now)
        moves[place] = np.abs(trial - now).max()
    return trials, moves, gains


@compiled
def _push(
    change: np.ndarray,
    slope: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    force: float,
    l1: float,
) -> float:
    """Set `change` to the solution for λ = `force`, and return what it adds to the margin."""
    half, threshold, total = np.float32(-force / 2), np.float32(l1 / 2), np.float32(0)
    for aspect in range(len(slope)):
        free = half * slope[aspect]
        shrunk = free - min(max(free, -threshold), threshold)
        change[aspect] = min(max(shrunk, low[aspect]), high[aspect])
        total += change[aspect] * slope[aspect]
    return float(total)
