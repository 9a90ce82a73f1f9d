"""Dense Adam's results for a matrix, at the cost of the rows that each step reads.

Under dense Adam a row that gets no gradient still moves by its momentum. Those steps are deferred
until the row is next read, and then taken at once. With r = β₁/√β₂ and c(s) = √(1 − β₂ˢ)/(1 − β₁ˢ),
a row last updated at step t moves, by step t + k, by

    rate · m/(√v + ε′) · (coast(t) − rᵏ·coast(t + k)),    coast(t) = Σ over j ≥ 1 of rʲ·c(t + j)

while m shrinks by β₁ᵏ and v by β₂ᵏ. Only ε′, the bias-corrected ε, is approximate: it is held at
its value in the first of those steps.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from siftrec.common.compiled import compiled
from siftrec.common.lanes import LANES, add_to, aligned_zeros, load, root, store
from siftrec.data.interactions import Floats, Indices

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
HORIZON = 2**15  # By this step every entry of the schedule has reached its limit, in float32.
FIRST_DECAY, SECOND_DECAY, RATIO_DECAY, CORRECTION, CORRECTED_EPSILON, COAST = range(6)


def _schedule() -> Floats:
    """Tabulate the factors named above for each number of steps."""
    steps = np.arange(HORIZON + 1)
    first, second = BETA1**steps, BETA2**steps
    ratio = first / np.sqrt(second)
    correction = np.sqrt(1 - second) / np.maximum(1 - first, 1 - BETA1)
    reach = 200  # r to this power is below 1e-9.
    coast = np.correlate(np.append(correction[1:], np.ones(reach)), ratio[1 : reach + 1])
    epsilon = EPSILON * np.sqrt(1 - second * BETA2)
    return np.stack([first, second, ratio, correction, epsilon, coast], 1).astype(np.float32)


SCHEDULE = _schedule()


class RowAdam:
    """Adam for one parameter. Gradients reach it through `Lookups`, or as its `grad`."""

    def __init__(self, parameter: Tensor, rate: float, weight_decay: float) -> None:
        self.parameter, parameter.data = parameter, parameter.data.contiguous()
        self.weight = (
            parameter.detach().numpy().reshape(len(parameter) if parameter.ndim > 1 else 1, -1)
        )
        self.first, self.second, self.sums = (aligned_zeros(self.weight) for _ in range(3))
        self.updated_at, self.slots, self.active = np.zeros((3, len(self.weight)), np.int64)
        self.all_rows = np.arange(len(self.weight))
        self.rate, self.weight_decay = float(rate), float(weight_decay)
        self.steps, self.is_flushed = 0, True
        self.n_active, self.has_sums = 0, False

    def prepare(self, rows: Indices, will_update: bool) -> Indices:
        """Bring these rows up to date. If `will_update`, make them active in the next step."""
        listed = self.n_active
        if will_update:
            self.n_active = _add_active(rows, self.slots, self.active, self.sums, listed)
        _catch_up(*self._arguments(), self.active[listed : self.n_active] if will_update else rows)
        return rows

    def gradient(self) -> tuple[Floats, Indices]:
        """Return the matrix that accumulates the gradient, and each active row's slot in it."""
        self.has_sums = self.parameter.requires_grad  # A frozen table stays as it is.
        return self.sums, self.slots

    def step(self) -> None:
        dense_grad, rows, grads = self.parameter.grad, self.all_rows, self.sums
        if dense_grad is not None:
            self.parameter.grad = None
            grads = dense_grad.contiguous().numpy(force=True).reshape(self.weight.shape)
        if self.has_sums:
            # Weight decay is a gradient for every row, so then no update can be deferred.
            if dense_grad is not None or self.weight_decay:
                self.prepare(self.all_rows, will_update=True)
            if dense_grad is not None:
                add_rows(*self.gradient(), self.all_rows, grads)
            rows, grads = self.active[: self.n_active], self.sums
        elif dense_grad is not None:
            self.flush()
        if self.has_sums or dense_grad is not None:
            self.steps, self.is_flushed = self.steps + 1, len(rows) == len(self.weight)
            _update(*self._arguments(), rows, grads, self.weight_decay)
        self.n_active, self.has_sums = 0, False

    def flush(self) -> None:
        """Bring every row up to date."""
        if not self.is_flushed:
            _catch_up(*self._arguments(), self.all_rows)
            self.is_flushed = True

    def state(self) -> list[Any]:
        return [self.steps, *map(torch.from_numpy, (self.first, self.second, self.updated_at))]

    def load(self, state: list[Any]) -> None:
        self.steps, *tensors = state
        self.first[:], self.second[:], self.updated_at[:] = (tensor.numpy() for tensor in tensors)
        self.is_flushed = False

    def _arguments(self) -> tuple:
        return (
            self.weight,
            self.first,
            self.second,
            self.updated_at,
            self.steps,
            self.rate,
            SCHEDULE,
        )


@compiled
def add_rows(sums: Floats, slots: Indices, rows: Indices, grads: Floats) -> None:
    for place, row in enumerate(rows):
        slot = slots[np.uint64(row)]
        for at in range(0, grads.shape[1], LANES):
            add_to(sums, slot, at, load(grads, place, at))


@compiled
def _add_active(rows: Indices, slots: Indices, active: Indices, sums: Floats, listed: int) -> int:
    """Add new rows to the first `listed` of `active`, with zero sums. Return the new length.

    A row's slot is valid only if `active` agrees, so nothing is cleared between steps.
    """
    count = listed
    for row in rows:
        if not 0 <= row < len(slots):
            raise IndexError("a table has no such row")
        slot = slots[np.uint64(row)]
        is_old = (slot < count) & (active[np.uint64(slot)] == row)
        slot = count + is_old * (slot - count)
        slots[np.uint64(row)], active[np.uint64(slot)], count = slot, row, count + 1 - is_old
    fresh = sums[listed:count].ravel()
    for place in range(len(fresh)):
        fresh[place] = 0
    return count


@compiled
def _update(
    weight: Floats,
    first: Floats,
    second: Floats,
    updated_at: Indices,
    step: int,
    rate: float,
    schedule: Floats,
    rows: Indices,
    grads: Floats,
    weight_decay: float,
) -> None:
    size = np.float32(rate) * schedule[min(step, HORIZON), CORRECTION]
    epsilon = schedule[min(step - 1, HORIZON), CORRECTED_EPSILON]
    for slot, row in enumerate(rows):
        updated_at[row] = step
        for at in range(0, weight.shape[1], LANES):
            values = load(weight, row, at)
            grad = load(grads, slot, at) + weight_decay * values
            mean = BETA1 * load(first, row, at) + (1 - BETA1) * grad
            square = BETA2 * load(second, row, at) + (1 - BETA2) * grad * grad
            store(first, row, at, mean)
            store(second, row, at, square)
            store(weight, row, at, values - size * mean / (root(square) + epsilon))


@compiled
def _catch_up(
    weight: Floats,
    first: Floats,
    second: Floats,
    updated_at: Indices,
    step: int,
    rate: float,
    schedule: Floats,
    rows: Indices,
) -> None:
    """Bring these rows up to date."""
    # The rows that are behind are listed first, without a branch, which would be mispredicted.
    behind, since, count = np.empty_like(rows), np.empty_like(rows), 0
    for row in rows:
        if not 0 <= row < len(weight):
            raise IndexError("a table has no such row")
        behind[count], since[count] = row, updated_at[row]
        count += updated_at[row] != step
        updated_at[row] = step
    now = schedule[min(step, HORIZON), COAST]
    for place in range(count):
        row, then = behind[place], min(since[place], HORIZON)
        idle = min(step - since[place], HORIZON)
        size = np.float32(rate) * (schedule[then, COAST] - schedule[idle, RATIO_DECAY] * now)
        epsilon = schedule[then, CORRECTED_EPSILON]
        first_decay, second_decay = schedule[idle, FIRST_DECAY], schedule[idle, SECOND_DECAY]
        for at in range(0, weight.shape[1], LANES):
            mean, square = load(first, row, at), load(second, row, at)
            store(weight, row, at, load(weight, row, at) - size * mean / (root(square) + epsilon))
            store(first, row, at, first_decay * mean)
            store(second, row, at, second_decay * square)
