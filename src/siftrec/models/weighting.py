"""The options that make some rows count for more: a strong signal, many events, or recency."""

from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import NonNegativeFloat, field_validator
from scipy.sparse import csr_array

from siftrec.common.options import Options, Search, Weights
from siftrec.data.interactions import Interactions
from siftrec.models.estimator import ClosedForm
from siftrec.scoring.scorers import Scorer
from siftrec.scoring.weighting import SignalScale, Weighting

BY_TIME = ("focus", "half_life", "proximity", "direction", "days")


class BySignal(Options):
    signal_power: Annotated[NonNegativeFloat, Search(0, 2)] = 0
    """A row's weight is its percentile, by --clean and then by signal, to this power."""
    repeat_power: Annotated[NonNegativeFloat, Search(0, 1)] = 0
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


class WeighsRows(ClosedForm):
    Config = BySignal
    needs_times: ClassVar[bool] = False

    @classmethod
    def obstacle(cls, config: Any, train: Interactions) -> str | None:
        if cls.needs_times and train.times is None:
            return "it needs times, and the data has none"
        for name in (config.event_weights or {}).keys() - train.type_names:
            return f"event_weights names {name!r}, which is not among the data's event types"
        if config.signal_power and not train.has_signal:
            return "signal_power needs a signal or --clean in the training rows"
        return None

    @classmethod
    def can_use(cls, option: str, train: Interactions) -> bool:
        """`--weights` leaves no weights to learn."""
        is_weighted = train.weights is not None
        applies = dict.fromkeys(BY_TIME, train.times is not None) | {
            "signal_power": train.has_signal and "weights" not in train.by_rating,
            "repeat_power": train.counts is not None and not is_weighted,
            "event_weights": train.types is not None and not is_weighted,
            "anonymous": train.anonymous is not None,
        }
        return applies.get(option, True)

    @classmethod
    def sees_labels(cls, config: Any, *parts: Interactions) -> bool:
        return bool(config.signal_power or config.event_weights)


class ItemToItem(WeighsRows):
    """A model whose scores follow from the items in a user's history."""

    class Config(BySignal):
        focus: Annotated[NonNegativeFloat, Search(0, 1.5)] = 0
        """In a user's list, their nth latest item counts as n to the power of minus this."""
        half_life: Annotated[NonNegativeFloat | None, Search(0.03, 10, log=True)] = None
        """In solving, a row's weight halves each time this share of all rows has come after it.
        0 is the same as none."""

    needs_shared_items = True

    @classmethod
    def obstacle(cls, config: Any, train: Interactions) -> str | None:
        if train.times is None and any(getattr(config, option, 0) for option in BY_TIME):
            return "its options need times, and the data has none"
        return super().obstacle(config, train)

    def refocus(self, scorer: Any) -> Scorer:
        """Reuse a scorer that was solved with the same options apart from `focus`."""
        return replace(scorer, weighting=self.weighting)

    @cached_property
    def weighting(self) -> Weighting:
        """The training rows have a mean strength of 1."""
        plain = weighting_of(self.rows, self.config)
        unit = plain.unit / float(plain.strengths(self.rows).mean())
        return replace(plain, unit=unit, focus=self.config.focus)

    def evidence(self) -> csr_array:
        """Users × items: how much each row counts in solving."""
        weights = self.weighting.strengths(self.rows)
        if self.config.half_life:
            weights *= by_age(self.rows, self.config.half_life)
            weights /= weights.mean()
        return self.rows.matrix_of(weights.astype(np.float32))


def weighting_of(rows: Interactions, config: BySignal) -> Weighting:
    weighting = Weighting(repeat_power=config.repeat_power)
    if (power := config.signal_power) and rows.has_signal:
        scale = SignalScale.of(rows)
        unit = 1 / float((scale(rows) ** power).mean())
        weighting = replace(weighting, unit=unit, signal=scale, signal_power=power)
    if config.event_weights and rows.types is not None:
        of_types = np.array([config.event_weights.get(name, 1) for name in rows.type_names])
        has_type = np.arange(1, 2 ** len(of_types))[:, None] >> np.arange(len(of_types)) & 1
        weighting = replace(weighting, by_types=np.append(1.0, (has_type * of_types).max(1)))
    return weighting


def by_activity(rows: Interactions, activity: float) -> np.ndarray:
    """For each row, its user's number of rows to the power of minus `activity`."""
    return (np.maximum(rows.user_counts, 1) ** -float(activity))[rows.users]


def by_age(rows: Interactions, half_life: float, times: np.ndarray | None = None) -> np.ndarray:
    """The weights of the rows, or of other events at these `times`."""
    assert rows.latest_times is not None
    if times is None:
        earlier = rows.rows_up_to
    else:
        known, times = (np.fmax(column, -np.inf) for column in (rows.latest_times, times))
        earlier = np.sort(known).searchsorted(times, side="right")
    return 0.5 ** ((1 - earlier / len(rows)) / half_life)
