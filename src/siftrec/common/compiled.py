"""The settings of every Numba loop."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Sums may be reordered, so that loops vectorise, but NaN and infinity keep their meaning.
compiled: Callable[[Callable[..., Any]], Callable[..., Any]] = njit(
    cache=True,
    nogil=True,
    error_model="numpy",
    fastmath={"reassoc", "contract", "arcp", "nsz"},
)
