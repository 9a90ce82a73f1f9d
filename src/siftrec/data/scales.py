"""What a column of numbers is: ratings, a yes or no, or an amount. Training events decide."""

import re
from dataclasses import dataclass

import numpy as np

from siftrec.data.interactions import Mask
from siftrec.data.roles import is_rating_name
from siftrec.data.tables.columns import plain

BOTTOM = 0.4
"""Ratings up to this share of the highest are negative: 2 of 5 stars, or 4 of 10."""
OPINIONS = "(is)?(liked?|recommend(ed)?|vote|votedup|thumbsup)"
DURATIONS = ".*(dwell|time|duration|seconds|minutes).*"
AMOUNTS = ".*(count|plays|weight|quantity|qty|amount|price|event|action|behavio).*"


@dataclass(frozen=True)
class Scale:
    is_rating: bool = False
    """Whether a value is an opinion, so that a pair's latest stands."""
    bottom: float | None = None
    """Values up to this are negative."""
    unrated: tuple[float, ...] = ()

    def is_negative(self, values: np.ndarray) -> Mask:
        if self.bottom is None:
            return np.zeros(len(values), bool)
        return (values <= np.float32(self.bottom)) & ~np.isin(values, self.unrated)

    def condition(self, name: str, values: np.ndarray) -> str:
        """As `--negative` would name the negative values."""
        highest = f"{name} <= {values[self.is_negative(values)].max():g}"
        outside = [value for value in self.unrated if value <= 0 and value in values]
        return f"({highest} and {name} > {max(outside):g})" if outside else highest


BELOW_ZERO = -1e-30


def scale_of(values: np.ndarray, name: str) -> Scale:
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_named_so = is_rating_name(name) or bool(re.fullmatch(OPINIONS, plain(name)))
    if not is_named_so and re.fullmatch(DURATIONS, plain(name)):
        return Scale()
    if np.isin(levels, (0, 1)).all():
        return Scale(is_named_so, 0)
    if not is_named_so and re.fullmatch(AMOUNTS, plain(name)):
        return Scale(bottom=BELOW_ZERO)
    fillers = (99.0,) if np.all((levels <= 10) | (levels == 99)) else ()
    is_level = (levels > 0) & ~np.isin(levels, fillers)
    rated, shares = levels[is_level], counts[is_level] / max(counts[is_level].sum(), 1)
    # A stray value, such as 55 for 5, is not the top of the scale.
    top = float(rated[np.searchsorted(shares.cumsum(), 0.999)]) if len(rated) else 0
    if levels[0] < -1 or (levels[0] < 0 and top <= 2):
        return Scale(is_named_so or len(levels) <= 21, BELOW_ZERO, fillers)
    bottom = BOTTOM * top * (1 + 1e-6)
    low = shares[rated <= bottom].sum()
    falls_like_counts = len(rated) > 2 and shares[0] >= 0.5 and (np.diff(shares[:4]) < 0).all()
    has_few_levels = len(rated) <= 20 and top <= 10 and not (rated * 2 % 1).any()
    if falls_like_counts or not (low <= 0.9 if is_named_so else has_few_levels and low <= 0.6):
        return Scale()
    return Scale(True, bottom, (-1, *fillers, 0) if top in (5, 10) else (-1, *fillers))
