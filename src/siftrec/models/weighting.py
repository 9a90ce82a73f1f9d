"""Rows that count for more than others: those with a strong signal or many events, and recent ones.

Percentiles and places stand for values, so that no option has a unit and no stray value matters.
"""

from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, field_validator
from scipy.sparse import csr_array
from torch import Tensor

from siftrec.common.options import Options, Weights
from siftrec.data.interactions import Indices, Interactions
from siftrec.evaluation.metrics import percentiles
from siftrec.learned.model import Solved
from siftrec.scoring.ranking import Ranker


class BySignal(Options):
    signal_power: NonNegativeFloat = 0
    """A row's weight is its percentile, by --clean and then by signal, to this power."""
    repeat_power: NonNegativeFloat = 0
    """A row's weight is multiplied by its number of events to this power."""
    event_weights: Weights | None = None
    """And by the highest of these among its events' types, as in like=2,buy=4. Others have 1."""

    @field_validator("event_weights")
    @classmethod
    def _are_positive(cls, weights: dict[str, float] | None) -> dict[str, float] | None:
        if weights and min(weights.values()) <= 0:
            raise ValueError(
                "Each must be above 0. To count events against an item, use --negative"
            )
        return weights


class ItemToItem(Solved):
    """A model whose score is a sum over the items in a user's history."""

    class Config(BySignal):
        focus: NonNegativeFloat = 0
        """In a user's list, their nth latest item counts as n to the power of minus this."""
        half_life: PositiveFloat | None = None
        """In solving, a row's weight halves each time this share of all rows has come after it."""

    scoring_options: ClassVar[frozenset[str]] = frozenset({"focus"})
    """Those that `solve` does not read."""

    @classmethod
    def obstacle(cls, config: Config, train: Interactions) -> str | None:
        by_time = config.focus or config.half_life or getattr(config, "proximity", 0)
        if by_time and train.times is None:
            return "its options need times, and the data has none"
        return signal_obstacle(config, train)

    def score_histories(self, histories: csr_array) -> Tensor:
        raise NotImplementedError

    def ranker(self) -> Ranker:
        histories = self.histories
        return lambda users: self.score_histories(histories[users.numpy()])

    @cached_property
    def histories(self) -> csr_array:
        """Users × items: how much each item counts in its user's scores."""
        rows, weights = self.history, strengths(self.history, self.config)
        weights /= weights.mean()
        if self.config.focus:
            fading = (1.0 + later_rows(rows)) ** -self.config.focus
            totals = np.bincount(rows.users, fading)[rows.users]
            weights = weights * fading * rows.user_counts[rows.users] / totals
        return as_matrix(rows, weights)

    def evidence(self) -> csr_array:
        """Users × items: how much each row counts in solving."""
        rows, weights = self.history, strengths(self.history, self.config)
        if self.config.half_life:
            weights = weights * by_age(rows, self.config.half_life)
        return as_matrix(rows, weights / weights.mean())


def has_signal(rows: Interactions) -> bool:
    return rows.signal is not None or rows.clean is not None


def signal_obstacle(config: BySignal, train: Interactions) -> str | None:
    for name in (config.event_weights or {}).keys() - train.type_names:
        return f"event_weights names {name!r}, which is not among the data's event types"
    lacks = config.signal_power and not has_signal(train)
    return "signal_power needs a signal or --clean in the training rows" if lacks else None


def strengths(rows: Interactions, config: BySignal) -> np.ndarray:
    """What each row counts for, by `--weights` and by the model's options."""
    weights = by_signal(rows, config.signal_power)
    if rows.weights is not None:
        weights *= rows.weights
    if config.repeat_power and rows.counts is not None:
        weights *= rows.counts**config.repeat_power
    if config.event_weights and rows.types is not None:
        of_types = np.array([config.event_weights.get(name, 1) for name in rows.type_names])
        has_type = np.arange(2 ** len(of_types))[:, None] >> np.arange(len(of_types)) & 1
        weights *= np.append(1, (has_type[1:] * of_types).max(1))[rows.types]
    return weights


def by_signal(rows: Interactions, power: float) -> np.ndarray:
    """Weights with a mean of 1. A row without a signal is taken as the median."""
    if not (power and has_signal(rows)):
        return np.ones(len(rows))
    levels = np.full(len(rows), 0.5) if rows.signal is None else percentiles(rows.signal)
    weights = (levels if rows.clean is None else percentiles(levels + rows.clean)) ** power
    return weights / weights.mean()


def by_age(rows: Interactions, half_life: float, times: np.ndarray | None = None) -> np.ndarray:
    """The weights of the rows, or of other events at these `times`."""
    age = 1 - _rows_up_to(rows, times) / len(rows)
    return 0.5 ** (age / half_life)


def later_rows(rows: Interactions) -> Indices:
    """For each row, how many of its user's came after it."""
    moments = rows.users * (len(rows) + 1) + _rows_up_to(rows)
    return rows.offsets[rows.users + 1] - np.searchsorted(np.sort(moments), moments, side="right")


def _rows_up_to(rows: Interactions, others: np.ndarray | None = None) -> Indices:
    assert rows.latest_times is not None
    times = np.nan_to_num(rows.latest_times, nan=-np.inf)
    if others is not None:
        return np.sort(times).searchsorted(np.nan_to_num(others, nan=-np.inf), side="right")
    _, moments, counts = np.unique(times, return_inverse=True, return_counts=True)
    return counts.cumsum()[moments]


def as_matrix(rows: Interactions, weights: np.ndarray) -> csr_array:
    plain = rows.matrix
    return csr_array((weights.astype(np.float32), plain.indices, plain.indptr), plain.shape)
