"""What each event counts for: its signal, type, weight and stance."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from siftrec.common.errors import SiftrecError, unknown
from siftrec.data.event_types import stance_of
from siftrec.data.interactions import are_negative
from siftrec.data.logs.condition import NUMBER, Condition
from siftrec.data.logs.events import Events
from siftrec.data.logs.scales import Scale, scale_of
from siftrec.data.logs.stances import Weighed, find_stances
from siftrec.data.options import DataOptions, FileOptions
from siftrec.data.roles import is_rating_name
from siftrec.data.tables.columns import plain
from siftrec.data.wording import counted, listed, quoted

TYPE_BITS = 16
MEANING = ("clean", "negative", "weights")


@dataclass
class Feedback:
    """The way to read a log's events."""

    options: DataOptions
    scales: dict[str, Scale]
    type_names: tuple[str, ...]
    """In lower case, the commonest first."""
    reasons: list[str] = field(default_factory=list)
    """The conditions that the negative events have met so far."""

    @classmethod
    def of(cls, parts: Sequence[Events], training: np.ndarray, options: DataOptions) -> Self:
        """Scales come from the first part's `training` events, so that later events cannot change
        what earlier ones mean."""
        scales: dict[str, Scale] = {}
        types: Counter[str] = Counter()
        for events in parts:
            for role in events.values.keys() - scales.keys():
                values = events.values[role]
                if events is parts[0] and not np.isnan(values[training]).all():
                    values = values[training]
                scales[role] = scale_of(values, events.names[role])
            if events.types:
                counts = np.bincount(events.types.places)
                for name, count in zip(events.types.names, counts, strict=True):
                    types[name.lower()] += count
        names = sorted(filter(None, types), key=lambda name: (-types[name], name))
        return cls(options, scales, tuple(names))

    def to_json(self, events: Events) -> str:
        """All that is needed to read later events as these were. A query may hold a secret."""
        options = self.options.model_dump(include={*FileOptions.model_fields, *MEANING})
        scales = {role: asdict(scale) for role, scale in self.scales.items()}
        found = {"columns": events.sources, "scales": scales, "types": self.type_names}
        return json.dumps({"options": options} | found)

    def columns(self, events: Events, notes: list[str]) -> dict[str, Any]:
        """The fields of `Interactions`, for a row of each event."""
        signal = self._signal(events, notes)
        weights = self._weights(events, signal, notes)
        role = "signal" if self._weighs_ratings else "event"
        weighed = None if weights is None else Weighed(role, weights)
        stances, reasons = find_stances(events, self.scales, self.options.negative, weighed)
        self.reasons += [reason for reason in reasons if reason not in self.reasons]
        names = self.type_names[:TYPE_BITS] if self.type_names[1:] else ()
        types = None
        if events.types and names:
            bits = {name: 1 << place for place, name in enumerate(names)}
            types = events.types.looked_up(bits, np.uint16(0)) * ~are_negative(stances)
        return {
            "signal": signal,
            "clean": events.clean,
            "weights": None if weights is None else np.nan_to_num(weights, nan=1),
            "stances": stances,
            "types": types,
            "type_names": names,
            "by_rating": self._by_rating(events),
        }

    def _signal(self, events: Events, notes: list[str]) -> np.ndarray | None:
        if (signal := events.values.get("signal")) is None:
            return None
        if is_rating_name(name := events.names["signal"]) and self.scales["signal"] == Scale():
            notes.append(
                f"Took {quoted(name)} for amounts, as its values do not look like a rating scale. "
                "If its low values are dislikes, name them with --negative."
            )
        if not (is_unrated := self.scales["signal"].is_unrated(signal)).any():
            return signal
        marks = " or ".join(f"{value:g}" for value in np.unique(signal[is_unrated])[:10])
        notes.append(f"Took {marks} as unrated, in {counted(int(is_unrated.sum()), 'row')}.")
        return np.where(is_unrated, np.float32("nan"), signal)

    @property
    def _weighs_ratings(self) -> bool:
        """Otherwise `--weights` names event types."""
        names = (self.options.weights or {}).keys()
        are_numbers = all(map(NUMBER.fullmatch, names)) and names.isdisjoint(self.type_names)
        return bool(names) and are_numbers and "signal" in self.scales

    def _weights(
        self, events: Events, signal: np.ndarray | None, notes: list[str]
    ) -> np.ndarray | None:
        """NaN for an event that `--weights` does not name."""
        if not (given := self.options.weights):
            return None
        weights = np.full(len(events.is_anonymous), np.nan, np.float32)
        if self._weighs_ratings:
            for rating, weight in given.items():
                weights[signal == np.float32(rating)] = weight
            return weights
        if not self.type_names:
            raise SiftrecError("--weights needs event types. Name their column with --event-col.")
        for name in given.keys() - self.type_names:
            raise unknown("event type of --weights", name, self.type_names[:20])
        others = [n for n in self.type_names if n not in given and not are_negative(stance_of(n))]
        if others:
            notes.append(f"Gave a weight of 1 to {listed(others)}.")
        return events.types.looked_up(given, np.float32("nan")) if events.types else weights

    def _by_rating(self, events: Events) -> frozenset[str]:
        if "signal" not in events.values or not self.scales["signal"].is_rating:
            return frozenset()
        name, clean = plain(events.names["signal"]), self.options.clean
        tested = {*map(plain, Condition("--clean", clean).columns)} if clean else set()
        follows = {
            "signal": True,
            # Without a header, any usual name stands for the signal.
            "clean": len(tested) == 1 and (name == "signal" or tested <= {name, "signal"}),
            "weights": self._weighs_ratings,
        }
        return frozenset(filter(follows.get, follows))
