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

ROUNDS, TOLERANCE = 12, 1e-3
MIN_PROGRESS = 0.25
"""After one step, a row is given up if its tangent would close less than this share of the gap."""
OVERSHOOT = 0.01
"""The solver aims this far past the target, so that rounding cannot undo a success."""

Margin = Callable[[Tensor, Tensor], Tensor]
"""Maps some rows' numbers and their changes to their margins."""


@dataclass(frozen=True)
class Problem:
    margin: Margin
    low: Tensor
    high: Tensor
    """The bounds are rows × aspects. Both are 0 where an aspect may not change."""

    @classmethod
    def of_attention(
        cls, model: Attends, triples: Batch, attention: Tensor, movable: Tensor
    ) -> "Problem":
        """Pose the problem of reversing triples by changing these rows of A, within 0 to 5."""
        present = movable | (attention > 0)

        def margin(rows: Tensor, change: Tensor) -> Tensor:
            changed = Entries.of(attention[rows] + change, present[rows])
            return margins_with(model, triples.take(rows), changed)

        return cls(margin, -attention * movable, (TOP - attention) * movable)

    def tangent(self, rows: Tensor, change: Tensor) -> tuple[Tensor, Tensor]:
        """Return these rows' margins, and their gradients with respect to the change."""
        with torch.enable_grad():
            margins = self.margin(rows, change := change.detach().requires_grad_())
            return margins.detach(), torch.autograd.grad(margins.sum(), change)[0]

    @torch.no_grad()
    def solve(
        self, target: float, alpha: float, l1: float = 0, log_sigmoid: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Return each row's change and the resulting margin. `flip` is softplus, or else ln σ."""

        def cost(change: Tensor, margins: Tensor) -> Tensor:
            flip = (logsigmoid if log_sigmoid else softplus)(margins.clamp(min=target - OVERSHOOT))
            return (change * change + l1 * change.abs()).sum(1) + alpha * flip

        rows = torch.arange(len(self.low), device=self.low.device)
        changes, damping = torch.zeros_like(self.low), self.low.new_ones(len(rows))
        margins, slopes = self.tangent(rows, changes)
        costs = cost(changes, margins)
        for steps in range(ROUNDS):
            rows = rows[margins[rows] > target]
            given = (rows, changes, margins, slopes, self.low, self.high, damping)
            trials, moves, gains = _propose_changes(
                *(part.numpy(force=True) for part in given),
                *(target - OVERSHOOT, float(alpha), float(l1), log_sigmoid),
            )
            gaps = margins[rows].numpy(force=True) - target
            is_promising = steps == 0 or gains > MIN_PROGRESS * gaps
            moving = torch.from_numpy((moves > TOLERANCE) & is_promising).to(rows.device)
            if not moving.any():
                break
            rows, tried = rows[moving], torch.from_numpy(trials).to(rows.device)[moving]
            new_margins, new_slopes = self.tangent(rows, tried)
            new_costs = cost(tried, new_margins)
            better = new_costs < costs[rows]
            damping[rows] = torch.where(better, 1, damping[rows] / 4)
            kept = rows[better]
            changes[kept], costs[kept] = tried[better], new_costs[better]
            margins[kept], slopes[kept] = new_margins[better], new_slopes[better]
        return changes, margins


def margins_with(model: Attends, triples: Batch, attention: Entries) -> Tensor:
    """Compute each triple's margin under this attention, leaving out the positive's review."""
    assert triples.negatives is not None
    items = torch.cat([triples.items, triples.negatives])
    without = torch.cat([triples.rows, torch.full_like(triples.rows, -1)])
    scores = model.score_with(triples.users, attention, items, model.quality(items, without))
    return scores[0] - scores[1]


@compiled
def _propose_changes(
    rows: np.ndarray,
    changes: np.ndarray,
    margins: np.ndarray,
    slopes: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    damping: np.ndarray,
    target: float,
    alpha: float,
    l1: float,
    log_sigmoid: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Move each row's change `damping` of the way to the solution of its linearised problem.

    Also return the size of each move, and the fall in margin that the full solution predicts.
    """
    trials = np.empty((len(rows), changes.shape[1]), np.float32)
    moves, gains = np.empty(len(rows)), np.empty(len(rows))
    for place, row in enumerate(rows):
        slope, now, trial = slopes[row], changes[row], trials[place]
        intercept = margins[row] - (slope * now).sum()
        # Under ln σ several λ can be stationary. Growing from near 0 finds the first.
        lower, upper, multiplier = 0.0, np.inf, alpha * 2.0**-24
        while upper - lower > 1e-5 * multiplier:
            margin = intercept + _solve_tangent(trial, slope, low[row], high[row], multiplier, l1)
            is_past_optimum = multiplier * (1 + exp(margin if log_sigmoid else -margin)) >= alpha
            if margin <= target or is_past_optimum:
                upper = multiplier
            else:
                lower = multiplier
            multiplier = min(4 * multiplier, (lower + upper) / 2)
            if upper < alpha * 2.0**-60:
                break
        margin = intercept + _solve_tangent(trial, slope, low[row], high[row], upper, l1)
        gains[place] = margins[row] - margin
        if damping[row] < 1:
            trial[:] = now + damping[row] * (trial - now)
        moves[place] = np.abs(trial - now).max()
    return trials, moves, gains


@compiled
def _solve_tangent(
    change: np.ndarray,
    slope: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    multiplier: float,
    l1: float,
) -> float:
    """Set `change` to the solution for λ = `multiplier`, and return what it adds to the margin."""
    half, threshold, total = np.float32(-multiplier / 2), np.float32(l1 / 2), np.float32(0)
    for aspect in range(len(slope)):
        free = half * slope[aspect]
        shrunk = free - min(max(free, -threshold), threshold)
        change[aspect] = min(max(shrunk, low[aspect]), high[aspect])
        total += change[aspect] * slope[aspect]
    return float(total)
