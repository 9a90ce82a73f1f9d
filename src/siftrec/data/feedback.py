"""What each event counts for: its stance towards the item, its type and its weight."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from siftrec.common.errors import SiftrecError, unknown
from siftrec.data.condition import Test
from siftrec.data.event_types import stance_of
from siftrec.data.events import MARKS, Events
from siftrec.data.interactions import Indices, Mask, Stance
from siftrec.data.options import DataOptions
from siftrec.data.scales import Scale, scale_of
from siftrec.data.tables.columns import plain
from siftrec.data.wording import counted, listed

TYPE_BITS = 16
NEGATIVE = (Stance.IGNORED, Stance.REJECTED)


@dataclass
class Feedback:
    """The way to read a log's events. Scales come from training events, so later ones cannot
    change what earlier ones mean."""

    options: DataOptions
    scales: dict[str, Scale]
    type_names: tuple[str, ...]
    """The commonest first."""
    reasons: dict[str, None] = field(default_factory=dict)
    """The conditions that the negative events met."""

    @classmethod
    def of(cls, parts: Sequence[Events], training: Indices | slice, options: DataOptions) -> Self:
        """`training` are the training events, which are in the first part."""
        scales: dict[str, Scale] = {}
        types: Counter[str] = Counter()
        for events in parts:
            for role, values in _valued(events).items():
                known = values[training] if events is parts[0] else values
                if role not in scales:
                    scales[role] = scale_of(
                        values if np.isnan(known).all() else known, events.names[role]
                    )
            if events.types:
                for name, count in zip(
                    _names(events), np.bincount(events.types.places), strict=True
                ):
                    types[name] += count
        names = sorted(filter(None, types), key=lambda name: (-types[name], name))
        return cls(options, scales, tuple(names))

    def columns(self, events: Events, notes: list[str]) -> dict[str, Any]:
        """The fields of `Interactions` that say what each event counts for."""
        signal, scale = events.signal, self.scales.get("signal", Scale())
        if signal is not None and (unrated := np.isin(signal, scale.unrated)).any():
            marks = " or ".join(f"{value:g}" for value in np.unique(signal[unrated]))
            notes.append(f"Took {marks} as unrated, in {counted(int(unrated.sum()), 'row')}.")
            signal = np.where(unrated, np.float32("nan"), signal)
        weights, by_rating = self._weights(events, signal, notes), set()
        if scale.is_rating and signal is not None:
            by_rating = {"signal"} | ({"clean"} if self._cleans_by_rating(events) else set())
            by_rating |= {"weights"} if weights is not None and not self._weighs_types else set()
        return {
            "signal": signal,
            "weights": weights if weights is None else np.nan_to_num(weights, nan=1),
            "stances": self._stances(events, weights),
            "types": self._bits(events),
            "type_names": self.type_names[:TYPE_BITS] if self.type_names[1:] else (),
            "by_rating": frozenset(by_rating),
        }

    def _stances(self, events: Events, weights: np.ndarray | None) -> np.ndarray:
        stances, found = self._usual_stances(events)
        is_negative = np.isin(stances, NEGATIVE)
        if self.options.negative in (None, "auto"):
            wanted = is_negative if weights is None else is_negative & np.isnan(weights)
            self.reasons |= {
                reason: None for reason, mask in found.items() if (mask & wanted).any()
            }
        else:
            wanted = np.zeros_like(is_negative) if events.negative is None else events.negative
            self.reasons |= {self.options.negative or "": None} if wanted.any() else {}
        if (differs := wanted != is_negative).any():
            # Each stance becomes its opposite of the same strength.
            opposites = np.array([Stance.SEEN, Stance.REJECTED, Stance.REJECTED, Stance.CHOSEN])
            stances[differs] = opposites[stances[differs]]
        if weights is not None and (weights <= 0).any():
            stances[weights == 0], stances[weights < 0] = Stance.IGNORED, Stance.REJECTED
            self.reasons["a weight of 0 or less"] = None
        return stances

    def _usual_stances(self, events: Events) -> tuple[np.ndarray, dict[str, Mask]]:
        """Each event's stance, and the negative events by the condition that they meet."""
        stances = np.full(len(events.is_anonymous), Stance.CHOSEN, np.int8)
        found: dict[str, Mask] = {}
        if events.types:
            names = events.types.values.to_pylist()
            by_type = np.array([*map(stance_of, names)], np.int8)
            stances = by_type[events.types.places]
            if negative := sorted(
                {n.lower() for n, s in zip(names, by_type, strict=True) if s in NEGATIVE}
            ):
                found[f"{events.names['event']} in ({', '.join(negative)})"] = np.isin(
                    stances, NEGATIVE
                )
        marked = {
            f"{events.names[role]} {MARKS[role][1]}": (mask, role != "clicked")
            for role, mask in events.marks.items()
        }
        for role, values in _valued(events).items():
            scale = self.scales[role]
            if scale.is_rating and not events.types:
                stances[np.isnan(values) | np.isin(values, scale.unrated)] = Stance.SEEN
            if (mask := scale.is_negative(values)).any() and events.names[role] not in map(
                events.names.get, events.marks
            ):
                marked[scale.condition(events.names[role], values)] = (
                    mask,
                    scale.is_rating or scale.bottom != 0,
                )
        for reason, (mask, is_explicit) in marked.items():
            found[reason] = mask
            stances[mask & (stances != Stance.REJECTED)] = (
                Stance.REJECTED if is_explicit else Stance.IGNORED
            )
        return stances, found

    @property
    def _weighs_types(self) -> bool:
        """Otherwise `--weights` names ratings."""
        names = self.options.weights or {}
        are_numbers = all(name.lstrip("-").replace(".", "", 1).isdecimal() for name in names)
        return not (are_numbers and "signal" in self.scales) or bool(names.keys() & self.type_names)

    def _weights(self, events: Events, signal: np.ndarray | None, notes: list[str]) -> Any:
        """NaN for an event that `--weights` does not name."""
        if not (given := self.options.weights):
            return None
        weights = np.full(len(events.is_anonymous), np.nan, np.float32)
        if not self._weighs_types:
            for name, weight in given.items() if signal is not None else ():
                weights[signal == np.float32(name)] = weight
            return weights
        if not self.type_names:
            raise SiftrecError("--weights needs event types. Name their column with --event-col.")
        for name in given.keys() - self.type_names:
            raise unknown("event type in --weights:", name, self.type_names[:20])
        if others := [
            name
            for name in self.type_names
            if name not in given and stance_of(name) not in NEGATIVE
        ]:
            notes.append(f"Gave a weight of 1 to {listed(others)}.")
        if not events.types:
            return weights
        return np.array([given.get(name, np.nan) for name in _names(events)], np.float32)[
            events.types.places
        ]

    def _bits(self, events: Events) -> np.ndarray | None:
        if not (events.types and self.type_names[1:]):
            return None
        bits = {name: 1 << place for place, name in enumerate(self.type_names[:TYPE_BITS])}
        return np.array([bits.get(name, 0) for name in _names(events)], np.uint16)[
            events.types.places
        ]

    def _cleans_by_rating(self, events: Events) -> bool:
        if not self.options.clean:
            return False
        tested = {plain(name) for name in Test("--clean", self.options.clean).columns}
        return events.names["signal"] == "signal" or bool(
            tested & {"signal", plain(events.names["signal"])}
        )


def _valued(events: Events) -> dict[str, np.ndarray]:
    columns = {"signal": events.signal, "rating": events.ratings}
    return {role: values for role, values in columns.items() if values is not None}


def _names(events: Events) -> list[str]:
    assert events.types
    return [name.lower() for name in events.types.values.to_pylist()]
