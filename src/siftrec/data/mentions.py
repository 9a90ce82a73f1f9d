"""Mentions of aspects, which summarise what a review says."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np


class Mention(NamedTuple):
    aspect: str
    opinion: str
    """Empty where the aspect is named without one."""
    sentiment: float
    """From −1 to 1. At 0 the mention counts towards attention alone."""


def cells(values: Iterable[Any]) -> np.ndarray:
    """Build an object array. `np.array` would pad texts, and turn tuples into a matrix."""
    return np.fromiter(values, object)
