"""Products over a list of (row, column) entries, which never build an entries × dim array on a CPU.

`entry_dots` and `entry_sums` are each other's derivatives, so both have derivatives of any order.
"""

from typing import Any

import numpy as np
import torch
from numba.extending import register_jitable
from torch import Tensor
from torch.nn.functional import embedding_bag

from siftrec.common.compiled import compiled
from siftrec.common.lanes import LANES, add_to, load, store, total
from siftrec.data.interactions import Floats, Indices

SHORTEST_RUN = 4


def entry_dots(left: Tensor, right: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Compute `left[rows[n]] · right[columns[n]]` for each entry."""
    if not left.is_cpu:
        return (left[rows] * right[columns]).sum(1)
    return _EntryDots.apply(left, right, rows, columns)


def entry_sums(values: Tensor, dense: Tensor, rows: Tensor, columns: Tensor, n_rows: int) -> Tensor:
    """Multiply the sparse matrix that has `values` at these entries by `dense`."""
    if not dense.is_cpu:
        terms = values[:, None] * dense[columns]
        return dense.new_zeros(n_rows, dense.shape[1]).index_add(0, rows, terms)
    return _EntrySums.apply(values, dense, rows, columns, n_rows)


def add_product(
    base: Tensor, offsets: Tensor, columns: Tensor, values: Tensor, dense: Tensor
) -> Tensor:
    """Return `base` plus the product of a CSR matrix and `dense`, without a gradient."""
    if not dense.is_cpu:
        return base + embedding_bag(
            columns, dense, offsets, mode="sum", per_sample_weights=values, include_last_offset=True
        )
    sums = base.new_empty(base.shape)
    _add_product(*_arrays(sums, base, offsets, columns, values, dense))
    return sums


def entries_of(offsets: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """List the entries in these rows of a CSR matrix: their index in `rows`, and in the data."""
    if offsets.is_cpu:
        owners, places = _entries(*_arrays(offsets, rows))
        return torch.from_numpy(owners), torch.from_numpy(places)
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    owners = torch.repeat_interleave(lengths)
    shifts = starts - (lengths.cumsum(0) - lengths)
    return owners, shifts.index_select(0, owners) + torch.arange(len(owners), device=rows.device)


def group_reduce(values: Tensor, groups: Tensor, n_groups: int, how: str) -> Tensor:
    """Give each value the `sum`, `amin` or `amax` of its group."""
    totals = values.new_zeros(n_groups).scatter_reduce_(0, groups, values, how, include_self=False)
    return totals.index_select(0, groups)


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.contiguous().numpy(force=True) for tensor in tensors]


class _EntryDots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        ctx.save_for_backward(left, right, rows, columns)
        dots = left.new_zeros(len(rows))
        _dots(*_arrays(dots, left, right, rows, columns))
        return dots

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        left, right, rows, columns = ctx.saved_tensors
        to_left = entry_sums(grad, right, rows, columns, len(left))
        to_right = entry_sums(grad, left, columns, rows, len(right))
        return to_left, to_right, None, None


class _EntrySums(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, values: Tensor, dense: Tensor, rows: Tensor, columns: Tensor, n_rows: int
    ) -> Tensor:
        ctx.save_for_backward(values, dense, rows, columns)
        sums = dense.new_zeros(n_rows, dense.shape[1])
        _sums(*_arrays(sums, values, dense, rows, columns))
        return sums

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        values, dense, rows, columns = ctx.saved_tensors
        to_values = entry_dots(grad, dense, rows, columns) if ctx.needs_input_grad[0] else None
        is_learned = ctx.needs_input_grad[1]
        to_dense = entry_sums(values, grad, columns, rows, len(dense)) if is_learned else None
        return to_values, to_dense, None, None, None


@compiled
def _entries(offsets: Indices, rows: Indices) -> tuple[Indices, Indices]:
    if len(rows) and not 0 <= rows.min() <= rows.max() < len(offsets) - 1:
        raise IndexError("a matrix has no such row")
    size = count = 0
    for row in rows:
        size += offsets[row + 1] - offsets[row]
    owners, places = np.empty((2, size), np.int64)
    for owner, row in enumerate(rows):
        for place in range(offsets[row], offsets[row + 1]):
            owners[np.uint64(count)], places[np.uint64(count)] = owner, place
            count += 1
    return owners, places


@compiled
def _dots(dots: Floats, left: Floats, right: Floats, rows: Indices, columns: Indices) -> None:
    for at in range(0, left.shape[1], 2 * LANES):
        for entry in range(len(rows)):
            row, column, on = rows[entry], columns[entry], at + LANES
            low = load(left, row, at) * load(right, column, at)
            dots[entry] += total(low + load(left, row, on) * load(right, column, on))


@compiled
def _sums(sums: Floats, values: Floats, dense: Floats, rows: Indices, columns: Indices) -> None:
    """Where a row's entries come together, they are added up before the row is written."""
    changes = first = 0
    for entry in range(len(rows) - 1):
        changes += rows[entry] != rows[entry + 1]
    if SHORTEST_RUN * changes < len(rows):
        for last in range(1, len(rows) + 1):
            if last == len(rows) or rows[np.uint64(last)] != rows[np.uint64(first)]:
                _add_row(sums, sums, rows[first], first, last, columns, values, dense)
                first = last
        return
    for at in range(0, dense.shape[1], 2 * LANES):
        for entry in range(len(rows)):
            row, column, value, on = rows[entry], columns[entry], values[entry], at + LANES
            add_to(sums, row, at, value * load(dense, column, at))
            add_to(sums, row, on, value * load(dense, column, on))


@compiled
def _add_product(
    sums: Floats, base: Floats, offsets: Indices, columns: Indices, values: Floats, dense: Floats
) -> None:
    for row in range(len(sums)):
        _add_row(sums, base, row, offsets[row], offsets[row + 1], columns, values, dense)


@register_jitable(inline="always")
def _add_row(
    sums: Floats,
    base: Floats,
    row: int,
    first: int,
    last: int,
    columns: Indices,
    values: Floats,
    dense: Floats,
) -> None:
    """Add two entries and two SIMD vectors at a time, to hide the latency of an addition."""
    for at in range(0, dense.shape[1], 2 * LANES):
        on = at + LANES
        low, high = load(base, row, at), load(base, row, on)
        for entry in range(first, last - 1, 2):
            one, two = np.uint64(entry), np.uint64(entry + 1)
            a, b, i, j = values[one], values[two], columns[one], columns[two]
            low = low + (a * load(dense, i, at) + b * load(dense, j, at))
            high = high + (a * load(dense, i, on) + b * load(dense, j, on))
        if (last - first) % 2:
            a, i = values[last - 1], columns[last - 1]
            low, high = low + a * load(dense, i, at), high + a * load(dense, i, on)
        store(sums, row, at, low)
        store(sums, row, on, high)
