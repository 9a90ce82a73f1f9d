"""What `auto` tries, where it starts, and the values of each option that it steps through."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from siftrec.common.component import Spec
from siftrec.data.interactions import Interactions
from siftrec.models.als import ALS
from siftrec.models.ease import EASE
from siftrec.models.estimator import ClosedForm
from siftrec.models.graph_filter import GraphFilter
from siftrec.models.itemknn import ItemKNN
from siftrec.models.profiles import Profiles
from siftrec.models.repeat import Repeat
from siftrec.models.sparse_ease import SparseEASE
from siftrec.models.svd import SVD

Ladders = dict[str, tuple[Any, ...]]

WEIGHTING: Ladders = {
    "focus": (0, 0.5, 1, 2),
    "signal_power": (0, 0.5, 1, 2),
    "half_life": (None, 1, 0.3, 0.1, 0.03),
    "repeat_power": (0, 0.25, 0.5, 1),
}
BY_TYPE: Ladders = {"event_weights": (1 / 16, 1 / 4, 1 / 2, 1, 2, 4, 16)}
"""It stands for a ladder for each event type but the commonest. Only cheap models climb these."""
MOST_TYPES = 6
POPULAR: Ladders = {name: WEIGHTING[name] for name in ("signal_power", "repeat_power")}
POPULAR |= BY_TYPE | {"anonymous": (0, 0.1, 0.3, 1)}
RECENT: Ladders = {"half_life": (1, 0.3, 0.1, 0.03, 0.01, 0.003)}
TRENDING: Ladders = {
    "days": (0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000),
    "age_power": (0, 0.5, 1, 2),
}
TRENDING_STARTS: tuple[dict[str, float], ...] = (
    {},
    {"days": 10, "age_power": 0},
    {"days": 100, "age_power": 0},
)
LIFT: Ladders = {"power": (0.1, 0.25, 0.5, 0.75, 1, 1.25)} | TRENDING
BY_ORDER: Ladders = {"proximity": (0, 0.5, 1, 2), "direction": (0, 0.5, 0.8, 1)}
RIDGE: Ladders = {
    "l2": (3, 10, 30, 100, 250, 600, 1500, 4000, 10_000),
    "activity": (0, 0.5, 1),
    "dropout": (0, 1, 3, 10),
    "balance": (-0.2, 0, 0.2),
}
SHARED = WEIGHTING | BY_TYPE | BY_ORDER
"""A family starts from the values of these that were best for the first."""
SIZES = ("neighbours", "dim")
BY_RATIO = ("l2", "confidence", "half_life", "days")
"""The options whose steps multiply."""


def sizes_for(option: str, train: Interactions) -> tuple[float, float]:
    """The size that these rows can usually fill, and the largest that keeps to about 400 MB."""
    if option == "neighbours":
        return min(35 * len(train) / train.n_items, 500), 5e7 / train.n_items
    return len(train) / 1700, 6e7 / (train.n_users + train.n_items)


class Family(NamedTuple):
    model: type[ClosedForm]
    ladders: Ladders
    start: Mapping[str, Any] = {}
    """The options with which it starts, beside the defaults."""
    sized: tuple[str, int] | None = None
    """The one of `SIZES` whose start suits the log and the budget, and its least such start."""

    def starts(self, train: Interactions, **known: Any) -> list[Spec[Any]]:
        """The best guess, and then smaller ones in case that is too slow."""
        spec: Spec[Any] = Spec.of(self.model, **self.start, **known)
        if not self.sized:
            return [spec]
        name, least = self.sized
        most = max(min(sizes_for(name, train)), least)
        return [spec.changed(**{name: n}) for n in self.ladders[name][::-1] if least <= n <= most]


FIRST = Family(
    GraphFilter,
    # Rows held out at random favour a lower balance than later rows do, so it stops at 0.3.
    {"balance": (0.3, 0.4, 0.5), "neighbours": (30, 100, 200, 500, 1000)} | WEIGHTING | BY_ORDER,
    {"dim": 0},  # The blend weighs `svd` in its place.
    ("neighbours", 100),
)
"""It is quick and good on any log, so it finds the trend and the weights that others start from."""
REPEAT = Family(
    Repeat,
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
        ALS,
        {
            "l2": (5, 10, 20, 40, 80, 160, 320),
            "confidence": (1, 3, 10, 20, 40, 100),
            "dim": (16, 32, 64, 128, 256, 512),
            "damping": (0, 0.5),
        }
        | WEIGHTING,
        sized=("dim", 64),
    ),
    Family(
        SVD,
        {"dim": (4, 8, 16, 32, 64, 128, 256, 512), "balance": (0, 0.25, 0.5)} | WEIGHTING,
        {"balance": 0.5},
        ("dim", 16),
    ),
    Family(EASE, WEIGHTING | RIDGE),
    Family(SparseEASE, RIDGE | WEIGHTING | {"neighbours": (30, 100, 200, 500)}),
    Family(
        ItemKNN,
        WEIGHTING
        | BY_ORDER
        | {
            "neighbours": (10, 30, 100, 300, 1000),
            # Beyond the cosine's 0.5, it gains on noisy rows and loses on clean ones.
            "rarity": (0, 0.15, 0.3, 0.5),
            "shrink": (0, 10, 50, 250),
        },
    ),
    Family(
        Profiles,
        {"focus": WEIGHTING["focus"], "dim": (32, 64, 128, 256), "popularity": (0, 0.1, 0.25, 0.5)},
    ),
)
"""In the order in which they start, which is that of what they usually add to `FIRST`."""


def usable_ladders(model: type[ClosedForm], ladders: Ladders, train: Interactions) -> Ladders:
    """The ladders whose options can matter on these rows."""
    kept = {name: ladder for name, ladder in ladders.items() if model.can_use(name, train)}
    if (weights := kept.pop("event_weights", None)) and train.types is not None:
        rows = {
            n: np.count_nonzero(train.types & 1 << bit) for bit, n in enumerate(train.type_names)
        }
        names = sorted(filter(rows.get, rows), key=lambda name: (-rows[name], name))[1:MOST_TYPES]
        kept |= {f"event_weights.{name}": weights for name in names}
    return kept


def within_size(ladders: Ladders, start: Spec[Any], train: Interactions) -> Ladders:
    """Without the sizes that are above both the start's and the largest for these rows."""
    most = {n: max(sizes_for(n, train)[1], value_on(n, start)) for n in SIZES if n in ladders}
    return ladders | {name: tuple(n for n in ladders[name] if n <= most[name]) for name in most}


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
