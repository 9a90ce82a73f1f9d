"""What every format is opened as: a table whose columns have not been chosen yet."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

SAMPLE_ROWS = 100

Row = list[str]
Batch = tuple[Callable[[int], pa.ChunkedArray], np.ndarray]
"""The cells at any place, which are read on demand, and the line of each row."""


@dataclass(frozen=True)
class Sheet:
    source: str
    header: Row | None
    sample: list[Row]
    """For each column, its first cells as text."""
    batches: Iterable[Batch]
    unit: str = "line"
    separator: str | None = None
    notes: tuple[str, ...] = ()
    is_header_guessed: bool = False

    @property
    def names(self) -> Row:
        return self.header or [str(place + 1) for place in range(len(self.sample))]
