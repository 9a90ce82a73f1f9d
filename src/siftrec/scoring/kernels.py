"""The compiled loops of the scorers. Indices are unsigned where that spares a test of the sign."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from siftrec.common.compiled import SETTINGS, compiled
from siftrec.common.lanes import LANES, add_to, load, store, total
from siftrec.data.interactions import Floats, Indices

TOLERANCE = 1e-8
"""A solve ends when its squared residual has fallen to this share of the first."""


@compiled
def add_dense_rows(
    sums: Floats, offsets: Indices, items: Indices, weights: Floats, matrix: Floats
) -> None:
    for user in range(len(sums)):
        for entry in range(offsets[user], offsets[user + 1], 4):
            rows, factors = _four_entries(entry, offsets[user + 1], items, weights)
            _add_four_rows(sums, user, matrix, rows, factors)


@compiled
def add_sparse_rows(
    sums: Floats,
    offsets: Indices,
    items: Indices,
    weights: Floats,
    columns: np.ndarray,
    values: Floats,
) -> None:
    for user in range(len(sums)):
        for entry in range(offsets[user], offsets[user + 1]):
            item, weight = items[entry], weights[entry]
            for place in range(columns.shape[1]):
                sums[user, np.uint32(columns[item, place])] += weight * values[item, place]


@compiled
def solve_rows(
    solved: Floats,
    offsets: Indices,
    columns: Indices,
    weights: Floats,
    fixed: Floats,
    spectrum: Floats,
    penalties: Floats,
    steps: int,
) -> None:
    """Move each row x of `solved` towards the solution of weighted least squares,

        (diag(spectrum) + penalty + Σ w·v·vᵀ)·x = Σ w·v

    where the sums run over the row's entries, and v is an entry's row of `fixed`. These are steps
    of conjugate gradients, preconditioned by the diagonal term.
    """
    width = solved.shape[1]
    work = np.zeros((4, width + -width % LANES), np.float32)
    diagonal, residual, direction, product = 0, 1, 2, 3
    work[diagonal] = 1
    for row in range(len(solved)):
        entries = offsets[row], offsets[row + 1], columns, weights, fixed
        for axis in range(width):
            work[diagonal, axis] = spectrum[axis] + penalties[row]
        for at in range(0, width, LANES):
            store(work, residual, at, -1 * load(work, diagonal, at) * load(solved, row, at))
        _add_entries(work, residual, solved, row, entries, np.float32(1), np.float32(-1))
        size = first = np.float32(np.inf)
        for step in range(steps):
            earlier, size = size, np.float32(0)
            for axis in range(width):
                size += work[residual, axis] ** 2 / work[diagonal, axis]
            first = first if step else size
            if size <= TOLERANCE * first + 1e-30:
                break
            for at in range(0, width, LANES):
                along = load(work, residual, at) / load(work, diagonal, at)
                along = along + size / earlier * load(work, direction, at)
                store(work, direction, at, along)
                store(work, product, at, load(work, diagonal, at) * along)
            _add_entries(work, product, work, direction, entries, np.float32(0), np.float32(1))
            curvature = np.float32(0)
            for axis in range(width):
                curvature += work[direction, axis] * work[product, axis]
            length = size / curvature
            for at in range(0, width, LANES):
                add_to(solved, row, at, length * load(work, direction, at))
                add_to(work, residual, at, -length * load(work, product, at))


@register_jitable(**SETTINGS)
def _add_entries(
    sums: Floats, to: int, vectors: Floats, row: int, entries: tuple, base: Any, sign: Any
) -> None:
    """Add Σ w·(base + sign·v·x)·v to a row of `sums`, where x is a row of `vectors`."""
    first, last, columns, weights, fixed = entries
    for entry in range(first, last, 4):
        (i, j, k, m), (p, q, r, s) = _four_entries(entry, last, columns, weights)
        a = b = c = d = 0 * load(vectors, row, 0)
        for at in range(0, fixed.shape[1], LANES):
            x = load(vectors, row, at)
            a, b = a + x * load(fixed, i, at), b + x * load(fixed, j, at)
            c, d = c + x * load(fixed, k, at), d + x * load(fixed, m, at)
        p, q = p * (base + sign * total(a)), q * (base + sign * total(b))
        r, s = r * (base + sign * total(c)), s * (base + sign * total(d))
        _add_four_rows(sums, to, fixed, (i, j, k, m), (p, q, r, s))


@register_jitable(inline="always")
def _four_entries(first: int, stop: int, columns: Indices, weights: Floats) -> tuple[tuple, tuple]:
    """The columns and weights of the next four. Past the last entry, it repeats with no weight."""
    a, b, c = min(first + 1, stop - 1), min(first + 2, stop - 1), min(first + 3, stop - 1)
    p, q = weights[first], weights[a] * np.float32(a > first)
    r, s = weights[b] * np.float32(b > a), weights[c] * np.float32(c > b)
    return (columns[first], columns[a], columns[b], columns[c]), (p, q, r, s)


@register_jitable(inline="always")
def _add_four_rows(sums: Floats, to: int, matrix: Floats, rows: tuple, factors: tuple) -> None:
    """Four rows share one read and one write of their sum."""
    (i, j, k, m), (p, q, r, s) = rows, factors
    for at in range(0, matrix.shape[1], LANES):
        terms = p * load(matrix, i, at) + q * load(matrix, j, at)
        add_to(sums, to, at, terms + r * load(matrix, k, at) + s * load(matrix, m, at))
