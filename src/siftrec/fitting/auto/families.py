"""What `auto` tries, in order, and the few values of each option that it may step through."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from siftrec.common.component import Spec
from siftrec.data.interactions import Interactions
from siftrec.models.als import ALS
from siftrec.models.ease import EASE
from siftrec.models.estimator import ClosedForm
from siftrec.models.itemknn import ItemKNN
from siftrec.models.profiles import Profiles
from siftrec.models.repeat import Repeat
from siftrec.models.svd import SVD

Ladders = dict[str, tuple[Any, ...]]

WEIGHTING: Ladders = {
    "focus": (0, 0.5, 1, 2),
    "signal_power": (0, 0.5, 1, 2),
    "half_life": (None, 1, 0.3, 0.1, 0.03),
    "repeat_power": (0, 0.25, 0.5, 1),
}
"""A family starts from the values that were best in those before it."""
BY_TYPE: Ladders = {"event_weights": (1 / 16, 1 / 4, 1 / 2, 1, 2, 4, 16)}
"""It stands for a ladder for each event type but the commonest. Only cheap models climb these."""
MOST_TYPES = 6
POPULAR: Ladders = {name: WEIGHTING[name] for name in ("signal_power", "repeat_power")}
POPULAR |= BY_TYPE | {"anonymous": (0, 0.1, 0.3, 1)}
RECENT: Ladders = {"half_life": (1, 0.3, 0.1, 0.03, 0.01, 0.003)}
BY_TIME = ("focus", "half_life", "proximity", "days")


class Family(NamedTuple):
    model: type[ClosedForm]
    share: float
    """The most that it may spend of the budget that is left."""
    ladders: Ladders
    start: Mapping[str, Any] = {}
    """Where it starts, if that is cheaper than the defaults."""


REPEAT = Family(
    Repeat,
    0.25,
    {
        "days": (0.1, 0.3, 1, 3, 10, 30, 90, 270, 1000),
        "trend": (0, 0.15, 0.3, 0.5, 0.75, 1),
        "count_power": (0.25, 0.5, 0.75, 1),
        "signal_power": WEIGHTING["signal_power"],
    }
    | BY_TYPE,
)
FAMILIES = (
    Family(
        ItemKNN,
        0.4,
        WEIGHTING
        | BY_TYPE
        | {
            "proximity": (0, 0.5, 1, 2),
            "neighbours": (10, 30, 100, 300, 1000),
            # Beyond the cosine's 0.5, it gains on noisy rows and loses on clean ones.
            "rarity": (0, 0.15, 0.3, 0.5),
            "shrink": (0, 10, 50, 250),
            "activity": (0, 0.5, 1),
        },
    ),
    Family(
        Profiles,
        0.25,
        {"focus": WEIGHTING["focus"], "dim": (32, 64, 128, 256), "popularity": (0, 0.1, 0.25, 0.5)},
    ),
    Family(
        SVD,
        0.25,
        {"dim": (4, 8, 12, 16, 24, 32, 64, 128, 256), "balance": (0, 0.25, 0.5)} | WEIGHTING,
    ),
    Family(EASE, 0.6, WEIGHTING | {"l2": (10, 30, 100, 250, 600, 1500, 4000, 10_000)}),
    Family(
        ALS,
        0.8,
        {
            "l2": (5, 10, 20, 40, 80, 160, 320),
            "confidence": (1, 3, 10, 20, 40, 100),
            "dim": (16, 32, 64, 128, 256),
            "damping": (0, 0.5),
        }
        | WEIGHTING,
        {"dim": 64},
    ),
)


def usable_ladders(ladders: Ladders, train: Interactions) -> Ladders:
    """The ladders whose options can matter on these rows. `--weights` leaves none to learn."""
    is_weighted = train.weights is not None
    applies = dict.fromkeys(BY_TIME, train.times is not None) | {
        "signal_power": train.has_signal and "weights" not in train.by_rating,
        "repeat_power": train.counts is not None and not is_weighted,
        "anonymous": train.anonymous is not None,
        "event_weights": False,
    }
    kept = {name: ladder for name, ladder in ladders.items() if applies.get(name, True)}
    if "event_weights" in ladders and train.types is not None and not is_weighted:
        rows = {
            n: np.count_nonzero(train.types & 1 << bit) for bit, n in enumerate(train.type_names)
        }
        names = sorted(filter(rows.get, rows), key=lambda name: (-rows[name], name))[1:MOST_TYPES]
        kept = {f"event_weights.{name}": ladders["event_weights"] for name in names} | kept
    return kept


def value_on(ladder: str, spec: Spec[Any]) -> Any:
    option, _, event_type = ladder.partition(".")
    value = getattr(spec.config, option)
    return (value or {}).get(event_type, 1) if event_type else value


def move_along(ladder: str, spec: Spec[Any], value: Any) -> Spec[Any]:
    option, _, event_type = ladder.partition(".")
    if event_type:
        weights = (getattr(spec.config, option) or {}) | {event_type: value}
        value = {name: weight for name, weight in sorted(weights.items()) if weight != 1} or None
    return spec.changed(**{option: value})
