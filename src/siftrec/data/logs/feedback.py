"""What each event counts for: its signal, type, weight and stance."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from siftrec.common.errors import SiftrecError, unknown
from siftrec.data.event_types import stance_of
from siftrec.data.interactions import Stance, are_negative
from siftrec.data.logs.condition import NUMBER, Condition
from siftrec.data.logs.events import Events, NegativeEvents
from siftrec.data.logs.scales import Scale, infer_scale
from siftrec.data.options import DataOptions, FileOptions
from siftrec.data.roles import is_rating_name
from siftrec.data.tables.columns import normalise
from siftrec.data.wording import counted, listed, quoted

TYPE_BITS = 16
MEANING_OPTIONS = ("clean", "negative", "weights")


@dataclass
class Feedback:
    """How a log's events are interpreted: its options, rating scales and event types."""

    options: DataOptions
    scales: dict[str, Scale]
    type_names: tuple[str, ...]
    """The event types in lower case, the commonest first."""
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
                scales[role] = infer_scale(values, events.names[role])
            if events.types:
                counts = np.bincount(events.types.codes)
                for name, count in zip(events.types.names, counts, strict=True):
                    types[name.lower()] += count
        names = sorted(filter(None, types), key=lambda name: (-types[name], name))
        return cls(options, scales, tuple(names))

    def to_json(self, events: Events) -> str:
        """Record how to read later events. The SQL query is left out, as it may hold a secret."""
        options = self.options.model_dump(include={*FileOptions.model_fields, *MEANING_OPTIONS})
        options["date_order"] = events.date_order
        scales = {role: asdict(scale) for role, scale in self.scales.items()}
        found = {"columns": events.sources, "scales": scales, "types": self.type_names}
        return json.dumps({"options": options} | found)

    def columns(self, events: Events, notes: list[str]) -> dict[str, Any]:
        """Return the feedback fields of `Interactions`, with a row for each event."""
        signal = self._signal(events, notes)
        weights = self._weights(events, signal, notes)
        stances = self._find_stances(events, weights)
        is_positive = ~are_negative(stances)
        names = self.type_names[:TYPE_BITS] if self.type_names[1:] else ()
        types = None
        if events.types and names:
            bits = {name: 1 << place for place, name in enumerate(names)}
            types = events.types.look_up(bits, np.uint16(0)) * is_positive
        return {
            "signal": signal,
            "clean": events.clean,
            "weights": None if weights is None else np.nan_to_num(weights, nan=1) * is_positive,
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
        """Whether `--weights` names ratings, rather than event types."""
        names = (self.options.weights or {}).keys()
        are_numbers = all(map(NUMBER.fullmatch, names)) and names.isdisjoint(self.type_names)
        return bool(names) and are_numbers and "signal" in self.scales

    def _weights(
        self, events: Events, signal: np.ndarray | None, notes: list[str]
    ) -> np.ndarray | None:
        """Return each event's weight, or NaN if `--weights` does not name it."""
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
        return events.types.look_up(given, np.float32("nan")) if events.types else weights

    def _find_stances(self, events: Events, weights: np.ndarray | None) -> np.ndarray:
        """Return each event's stance, and add to `reasons` what made any of them negative."""
        stances, reasons = self._positive_stances(events), []
        findings = sorted(self._find_negatives(events), key=lambda finding: finding.stance)
        if events.negative is not None:
            # An event that would be ignored anyway, such as an impression, is no rejection.
            ignored = [found for _, _, found, stance in findings if stance == Stance.IGNORED]
            stances[events.negative] = Stance.REJECTED
            stances[events.negative & np.any(ignored, 0)] = Stance.IGNORED
            reasons += [str(self.options.negative)] if events.negative.any() else []
        if self.options.negative in (None, "auto"):
            for role, condition, found, stance in findings:
                # A weight overrules what its own column suggests.
                if weights is not None and role == ("signal" if self._weighs_ratings else "event"):
                    found = found & np.isnan(weights)
                stances[found] = stance
                reasons += [condition] if found.any() else []
        if weights is not None and (weights <= 0).any():
            stances[(weights == 0) & (stances != Stance.REJECTED)] = Stance.IGNORED
            stances[weights < 0] = Stance.REJECTED
            reasons.append("a weight of 0 or less")
        self.reasons += [reason for reason in reasons if reason not in self.reasons]
        return stances

    def _positive_stances(self, events: Events) -> np.ndarray:
        """Return the stance that each event has unless it is negative. A rating is a choice."""
        ratings = [role for role in events.values if self.scales[role].is_rating]
        if events.types:
            is_choice = np.array([stance_of(name) >= Stance.CHOSEN for name in events.types.names])
            is_choice = is_choice[events.types.codes]
        else:
            is_choice = np.full(len(events.is_anonymous), not ratings)
        for role in ratings:
            values = events.values[role]
            is_choice |= ~np.isnan(values) & ~self.scales[role].is_unrated(values)
        return np.where(is_choice, np.int8(Stance.CHOSEN), np.int8(Stance.SEEN))

    def _find_negatives(self, events: Events) -> Iterator[NegativeEvents]:
        names = events.names
        if types := events.types:
            for stance in (Stance.REJECTED, Stance.IGNORED):
                is_so = np.array([stance_of(name) == stance for name in types.names])
                words = sorted({name.lower() for name in np.array(types.names)[is_so]})
                condition = f"{names['event']} in ({', '.join(words)})"
                yield NegativeEvents("event", condition, is_so[types.codes], stance)
        yield from events.marks.values()
        for role, values in events.values.items():
            scale, is_marked = self.scales[role], names[role] in map(names.get, events.marks)
            if (found := scale.is_negative(values)).any() and not is_marked:
                is_passive = scale.bottom == 0 and not scale.is_rating  # Shown, and not clicked.
                stance = Stance.IGNORED if is_passive else Stance.REJECTED
                yield NegativeEvents(role, scale.condition(names[role], values), found, stance)

    def _by_rating(self, events: Events) -> frozenset[str]:
        if "signal" not in events.values or not self.scales["signal"].is_rating:
            return frozenset()
        name, clean = normalise(events.names["signal"]), self.options.clean
        tested = {*map(normalise, Condition("--clean", clean).columns)} if clean else set()
        follows = {
            "signal": True,
            # Without a header, any usual name stands for the signal.
            "clean": len(tested) == 1 and (name == "signal" or tested <= {name, "signal"}),
            "weights": self._weighs_ratings,
        }
        return frozenset(filter(follows.get, follows))
