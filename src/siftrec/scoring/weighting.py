"""What a row counts for, by its signal, its events and its place in a history.

Percentiles and places stand for values, so that no option has a unit and no stray value matters.
"""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from siftrec.data.durations import DAY
from siftrec.data.interactions import Floats, Interactions

_scales: "WeakKeyDictionary[Interactions, SignalScale]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Percentiles:
    """The distinct values of a column, and the share of rows below each. A tie counts half."""

    values: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, column: np.ndarray) -> Self:
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        return cls(values.astype(float), (counts.cumsum() - counts / 2) / max(counts.sum(), 1))

    def __call__(self, column: np.ndarray) -> np.ndarray:
        """A missing value is taken as the median."""
        if not len(self.values):
            return np.full(len(column), 0.5)
        return np.where(np.isnan(column), 0.5, np.interp(column, self.values, self.shares))


@dataclass(frozen=True, eq=False)
class SignalScale:
    """Places a row among the training rows, by `--clean` and then by its signal."""

    by_signal: Percentiles
    by_both: Percentiles | None

    @staticmethod
    def of(rows: Interactions) -> "SignalScale":
        if rows not in _scales:
            by_signal = Percentiles.of(signal := _signal(rows))
            by_both = None if rows.clean is None else Percentiles.of(by_signal(signal) + rows.clean)
            _scales[rows] = SignalScale(by_signal, by_both)
        return _scales[rows]

    def __call__(self, rows: Interactions) -> np.ndarray:
        levels = self.by_signal(_signal(rows))
        return self.by_both(levels + rows.clean) if self.by_both else levels


@dataclass(frozen=True, eq=False)
class Weighting:
    """Fitted on the training rows, and then applied in the same way to any history."""

    unit: float = 1
    signal: SignalScale | None = None
    signal_power: float = 0
    repeat_power: float = 0
    by_types: np.ndarray | None = None
    """The factor for each set of event types, indexed by the bits of `Interactions.types`."""
    focus: float = 0

    def strengths(self, rows: Interactions) -> np.ndarray:
        """What each row counts for, apart from its place in time."""
        weights = np.full(len(rows), float(self.unit))
        if self.signal:
            weights *= self.signal(rows) ** self.signal_power
        if rows.weights is not None:
            weights *= rows.weights
        if self.repeat_power and rows.counts is not None:
            weights *= rows.counts**self.repeat_power
        if self.by_types is not None and rows.types is not None:
            weights *= self.by_types[rows.types]
        return weights

    def in_history(self, rows: Interactions) -> Floats:
        """What each row counts for in its user's scores, where later rows count for more."""
        weights = self.strengths(rows)
        if self.focus:
            fading = (1.0 + rows.later_rows) ** -self.focus
            totals = np.bincount(rows.users, fading, rows.n_users)[rows.users]
            weights *= fading * rows.user_counts[rows.users] / totals
        return weights.astype(np.float32)


def decayed_counts(rows: Interactions, days: float, now: float) -> np.ndarray:
    """Each row's events, each halved for every `days` before now.

    A pair keeps only its count and its first and last time, so its events are spread evenly.
    """
    counts, first, last = rows.event_counts, rows.times, rows.latest_times
    if first is None or last is None:
        return counts.astype(float)
    rate, ages = np.log(2) / (days * DAY), np.maximum(now - last, 0)
    gap = np.maximum(rate * (last - first) / np.maximum(counts - 1, 1), 1e-9)
    return np.exp(-rate * ages) * np.expm1(-gap * counts) / np.expm1(-gap)


def _signal(rows: Interactions) -> np.ndarray:
    return np.full(len(rows), np.nan) if rows.signal is None else rows.signal
