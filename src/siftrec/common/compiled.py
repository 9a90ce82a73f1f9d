"""The settings of every Numba loop."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Sums may be reordered, so that loops vectorise, but NaN and infinity keep their meaning.
SETTINGS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


def compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return njit(loop, cache=True, **SETTINGS)
    except RuntimeError:  # No folder for the cache can be written, as in many containers.
        return njit(loop, **SETTINGS)
