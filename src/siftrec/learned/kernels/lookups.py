"""Embedding lookups, dot products and L2 penalties for the tables that `RowAdam` updates.

Autograd treats each result as a leaf. The optimiser's next step propagates the leaf's gradient to
the table's rows, so a product or a penalty never makes a samples × dim array. Products and
penalties are returned as clones, since a leaf cannot be changed in place.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numba.extending import register_jitable
from torch import Tensor

from siftrec.common.compiled import compiled
from siftrec.common.lanes import LANES, add_to, load, total
from siftrec.data.interactions import Floats, Indices
from siftrec.learned.kernels.row_adam import RowAdam, add_rows


class Lookups:
    """Records what has been read from one optimiser's tables since its last step."""

    def __init__(self) -> None:
        self.results: list[tuple[Tensor, Callable[[Floats], None]]] = []
        self.prepared_rows: dict[tuple[RowAdam, Tensor, int], Indices] = {}

    def vectors(self, table: RowAdam, rows: Tensor) -> Tensor:
        numbers, width = self._prepare_rows(table, rows), table.weight.shape[1]
        copy = table.parameter.new_empty(*rows.shape, width)
        # The rows have been checked, and any mode but "raise" writes to `out` without a buffer.
        table.weight.take(numbers, 0, out=copy.numpy().reshape(-1, width), mode="clip")
        return self._record(
            copy, lambda grad: add_rows(*table.gradient(), numbers, grad.reshape(-1, width))
        )

    def products(
        self,
        left: RowAdam,
        right: RowAdam,
        users: Tensor,
        items: Tensor,
        negatives: Tensor | None,
        weights: Tensor | None,
    ) -> Tensor:
        terms = (
            left.weight,
            right.weight,
            self._prepare_rows(left, users),
            self._prepare_rows(right, items),
            None if negatives is None else self._prepare_rows(right, negatives),
            None if weights is None else weights.numpy(force=True)[None],
        )

        def backward(grad: Floats) -> None:
            to_weights = _add_products(*left.gradient(), *right.gradient(), grad, *terms)
            if weights is not None and weights.requires_grad:
                own = torch.from_numpy(to_weights)
                weights.grad = own if weights.grad is None else weights.grad + own

        return self._record(torch.from_numpy(_products(*terms)), backward).clone()

    def squares(self, reads: Sequence[tuple[RowAdam, Tensor]], scale: float) -> Tensor:
        numbered = [(table, self._prepare_rows(table, rows)) for table, rows in reads]

        def backward(grad: Floats) -> None:
            for table, rows in numbered:
                _add_multiples(*table.gradient(), 2 * scale * float(grad), table.weight, rows)

        squares = sum(_squares(table.weight, rows) for table, rows in numbered)
        return self._record(torch.scalar_tensor(scale * squares), backward).clone()

    def backpropagate(self) -> None:
        """Call this before any update, since one table's gradient depends on another's rows."""
        for result, backward in self.results:
            if (grad := result.grad) is not None:
                backward(grad.contiguous().numpy(force=True))
        self.results.clear()
        self.prepared_rows.clear()

    def _prepare_rows(self, table: RowAdam, rows: Tensor) -> Indices:
        """Prepare the rows only once in a step, since a loss and a penalty read the same ones."""
        if not torch.is_grad_enabled():
            return table.prepare(rows.numpy().ravel(), will_update=False)
        key = table, rows, rows._version  # The version counts changes in place.
        if key not in self.prepared_rows:
            self.prepared_rows[key] = table.prepare(rows.numpy().flatten(), will_update=True)
        return self.prepared_rows[key]

    def _record(self, result: Tensor, backward: Callable[[Floats], None]) -> Tensor:
        if torch.is_grad_enabled():
            self.results.append((result.requires_grad_(), backward))
        return result


@compiled
def _products(
    left: Floats,
    right: Floats,
    users: Indices,
    items: Indices,
    negatives: Indices | None,
    weights: Floats | None,
) -> Floats:
    if len(users) != len(items) or (negatives is not None and len(negatives) != len(items)):
        raise ValueError("there must be as many users as items")
    products = np.empty(len(users), left.dtype)
    for sample, user in enumerate(users):
        sums = _weigh(weights, 0, load(left, user, 0)) * _item(right, items, negatives, sample, 0)
        for at in range(LANES, left.shape[1], LANES):
            of_user = _weigh(weights, at, load(left, user, at))
            sums = sums + of_user * _item(right, items, negatives, sample, at)
        products[sample] = total(sums)
    return products


@compiled
def _add_products(
    to_left: Floats,
    left_slots: Indices,
    to_right: Floats,
    right_slots: Indices,
    grads: Floats,
    left: Floats,
    right: Floats,
    users: Indices,
    items: Indices,
    negatives: Indices | None,
    weights: Floats | None,
) -> Floats:
    """Add both tables' gradients, and return that of the weights."""
    to_weights = np.zeros_like(left[:1])
    for sample, user in enumerate(users):
        grad, own, other = grads[sample], left_slots[user], right_slots[items[sample]]
        for at in range(0, left.shape[1], LANES):
            of_user = grad * load(left, user, at)
            of_item = _item(right, items, negatives, sample, at)
            add_to(to_left, own, at, _weigh(weights, at, grad * of_item))
            add_to(to_right, other, at, _weigh(weights, at, of_user))
            if negatives is not None:
                to_negative = _weigh(weights, at, -1 * of_user)
                add_to(to_right, right_slots[negatives[sample]], at, to_negative)
            if weights is not None:
                add_to(to_weights, 0, at, of_user * of_item)
    return to_weights[0]


@compiled
def _squares(table: Floats, rows: Indices) -> float:
    squares = 0.0
    for row in rows:
        sums = load(table, row, 0) * load(table, row, 0)
        for at in range(LANES, table.shape[1], LANES):
            sums = sums + load(table, row, at) * load(table, row, at)
        squares += total(sums)
    return squares


@compiled
def _add_multiples(
    sums: Floats, slots: Indices, factor: float, table: Floats, rows: Indices
) -> None:
    for row in rows:
        slot = slots[np.uint64(row)]
        for at in range(0, table.shape[1], LANES):
            add_to(sums, slot, at, factor * load(table, row, at))


@register_jitable
def _item(table: Floats, items: Indices, negatives: Indices | None, sample: int, at: int) -> Floats:
    if negatives is None:
        return load(table, items[sample], at)
    return load(table, items[sample], at) - load(table, negatives[sample], at)


@register_jitable
def _weigh(weights: Floats | None, at: int, values: Floats) -> Floats:
    return values if weights is None else load(weights, 0, at) * values
