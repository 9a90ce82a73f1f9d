"""Which events are negative: by their type, a mark or a low rating, or as `--negative` says."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from siftrec.data.event_types import stance_of
from siftrec.data.events import MARKS, Events
from siftrec.data.interactions import Mask, Stance, are_negative
from siftrec.data.scales import Scale

# For each stance, that of an event whose sign the user has reversed.
OPPOSITES = np.array([Stance.SEEN, Stance.REJECTED, Stance.REJECTED, Stance.CHOSEN], np.int8)


class Finding(NamedTuple):
    condition: str
    events: Mask
    stance: Stance


def find_stances(
    events: Events, scales: dict[str, Scale], negative: str | None, weights: np.ndarray | None
) -> tuple[np.ndarray, list[str]]:
    """Each event's stance, and the conditions that the negative ones meet.

    A weight, where an event has been given one, overrules what its type or rating suggests.
    """
    stances, findings = _by_type(events, scales), list(_findings(events, scales))
    for _, found, stance in sorted(findings, key=lambda finding: finding.stance):
        stances[found] = stance
    is_usual = are_negative(stances)
    if negative in (None, "auto"):
        wanted = is_usual if weights is None else is_usual & np.isnan(weights)
        reasons = [condition for condition, found, _ in findings if (found & wanted).any()]
    else:
        wanted = np.zeros_like(is_usual) if events.negative is None else events.negative
        reasons = [str(negative)] if wanted.any() else []
    stances[wanted != is_usual] = OPPOSITES[stances[wanted != is_usual]]
    if weights is not None and (weights <= 0).any():
        stances[weights == 0], stances[weights < 0] = Stance.IGNORED, Stance.REJECTED
        reasons.append("a weight of 0 or less")
    return stances, reasons


def _by_type(events: Events, scales: dict[str, Scale]) -> np.ndarray:
    """In a log of ratings without types, an event that has no rating is a view."""
    if events.types:
        return np.array([*map(stance_of, events.types.names)], np.int8)[events.types.places]
    stances = np.full(len(events.is_anonymous), Stance.CHOSEN, np.int8)
    for role, values in events.values.items():
        if scales[role].is_rating:
            stances[np.isnan(values) | np.isin(values, scales[role].unrated)] = Stance.SEEN
    return stances


def _findings(events: Events, scales: dict[str, Scale]) -> Iterator[Finding]:
    names = events.names
    for stance in (Stance.REJECTED, Stance.IGNORED) if events.types else ():
        assert events.types
        is_so = np.array([stance_of(name) == stance for name in events.types.names])
        types = sorted({name.lower() for name in np.array(events.types.names)[is_so]})
        condition = f"{names['event']} in ({', '.join(types)})"
        yield Finding(condition, is_so[events.types.places], stance)
    for role, found in events.marks.items():
        yield Finding(f"{names[role]} {MARKS[role].comparison}", found, MARKS[role].stance)
    for role, values in events.values.items():
        scale, is_marked = scales[role], names[role] in map(names.get, events.marks)
        if (found := scale.is_negative(values)).any() and not is_marked:
            is_passive = scale.bottom == 0 and not scale.is_rating  # Shown, and not clicked.
            stance = Stance.IGNORED if is_passive else Stance.REJECTED
            yield Finding(scale.condition(names[role], values), found, stance)
