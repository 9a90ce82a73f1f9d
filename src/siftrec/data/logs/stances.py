"""Which events are negative: by their type, a mark or a low rating, or as `--negative` says."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from siftrec.data.event_types import stance_of
from siftrec.data.interactions import Stance
from siftrec.data.logs.events import Events, Finding
from siftrec.data.logs.scales import Scale


class Weighed(NamedTuple):
    role: str
    """The column whose values `--weights` names."""
    values: np.ndarray
    """NaN for an event that it does not name."""


def find_stances(
    events: Events, scales: dict[str, Scale], negative: str | None, weights: Weighed | None
) -> tuple[np.ndarray, list[str]]:
    """Each event's stance, and the conditions that the negative ones meet."""
    stances, reasons = _positive_stances(events, scales), []
    findings = sorted(_findings(events, scales), key=lambda finding: finding.stance)
    if events.negative is not None:
        # An event that would be ignored anyway, such as an impression, is no rejection.
        ignored = [found for _, _, found, stance in findings if stance == Stance.IGNORED]
        stances[events.negative] = Stance.REJECTED
        stances[events.negative & np.any(ignored, 0)] = Stance.IGNORED
        reasons += [str(negative)] if events.negative.any() else []
    for role, condition, found, stance in findings if negative in (None, "auto") else ():
        if weights and role == weights.role:  # A weight overrules what its own column suggests.
            found = found & np.isnan(weights.values)
        stances[found] = stance
        reasons += [condition] if found.any() else []
    if weights and (weights.values <= 0).any():
        stances[(weights.values == 0) & (stances != Stance.REJECTED)] = Stance.IGNORED
        stances[weights.values < 0] = Stance.REJECTED
        reasons.append("a weight of 0 or less")
    return stances, reasons


def _positive_stances(events: Events, scales: dict[str, Scale]) -> np.ndarray:
    """Each event's stance if it is not negative. To rate an item is a choice."""
    ratings = {role: values for role, values in events.values.items() if scales[role].is_rating}
    if events.types:
        is_choice = np.array([stance_of(name) >= Stance.CHOSEN for name in events.types.names])
        is_choice = is_choice[events.types.places]
    else:
        is_choice = np.full(len(events.is_anonymous), not ratings)
    for role, values in ratings.items():
        is_choice |= ~np.isnan(values) & ~scales[role].is_unrated(values)
    return np.where(is_choice, np.int8(Stance.CHOSEN), np.int8(Stance.SEEN))


def _findings(events: Events, scales: dict[str, Scale]) -> Iterator[Finding]:
    names = events.names
    if types := events.types:
        for stance in (Stance.REJECTED, Stance.IGNORED):
            is_so = np.array([stance_of(name) == stance for name in types.names])
            words = sorted({name.lower() for name in np.array(types.names)[is_so]})
            condition = f"{names['event']} in ({', '.join(words)})"
            yield Finding("event", condition, is_so[types.places], stance)
    yield from events.marks.values()
    for role, values in events.values.items():
        scale, is_marked = scales[role], names[role] in map(names.get, events.marks)
        if (found := scale.is_negative(values)).any() and not is_marked:
            is_passive = scale.bottom == 0 and not scale.is_rating  # Shown, and not clicked.
            stance = Stance.IGNORED if is_passive else Stance.REJECTED
            yield Finding(role, scale.condition(names[role], values), found, stance)
