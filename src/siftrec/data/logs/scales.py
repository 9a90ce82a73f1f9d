"""Infer from training events whether a column of numbers holds ratings, flags or amounts."""

import re
from dataclasses import dataclass

import numpy as np

from siftrec.data.interactions import Mask
from siftrec.data.roles import OPINIONS, OUTCOMES, SCORES, is_rating_name
from siftrec.data.tables.columns import normalise

BOTTOM = 0.4
"""Ratings up to this share of the highest are negative: 2 of 5 stars, or 4 of 10."""
TINY = float(np.finfo(np.float32).tiny)
USUAL_TOPS = (5, 10)
"""Scales with these tops start above 0, so a 0 in one means unrated."""
RANGES = ((-1, 5), (-1, 10), (-10, 10), (-1, 100))
CODES = (-9999, -999, -99, -9, 99, 999, 9999)
"""Codes for a missing answer, which can be common. Typing slips, such as 55 for 5, are rare."""
SLIP_SHARE, TOP_SHARE = 0.05, 0.001
MOST_LEVELS = 21
DURATIONS = ".*(dwell|time|duration|seconds|minutes).*"
AMOUNTS = ".*(count|plays|weight|quantity|qty|amount|price|event|action|behavio).*"


@dataclass(frozen=True)
class Scale:
    is_rating: bool = False
    """Whether the values are opinions. If so, a pair keeps its latest value."""
    bottom: float = -np.inf
    """Values up to this are negative."""
    lowest: float = -np.inf
    highest: float = np.inf

    def is_unrated(self, values: np.ndarray) -> Mask:
        return (values < self.lowest) | (values > self.highest)

    def is_negative(self, values: np.ndarray) -> Mask:
        return (values <= np.float32(self.bottom)) & (values >= self.lowest)

    def condition(self, name: str, values: np.ndarray) -> str:
        """Write the `--negative` condition that selects the negative values."""
        highest = f"{name} <= {values[self.is_negative(values)].max():g}"
        below = values[values < self.lowest]
        return f"({highest} and {name} > {below.max():g})" if len(below) else highest


def infer_scale(values: np.ndarray, name: str) -> Scale:
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    word, amounts = normalise(name), Scale(bottom=-TINY if levels[0] < -1 else -np.inf)
    is_named_so = is_rating_name(name) or bool(re.fullmatch(OPINIONS, word))
    if not is_named_so and re.fullmatch(DURATIONS, word):
        return Scale()
    if levels.tolist() == [0] and not re.fullmatch(OUTCOMES + "|label", word):
        return Scale(lowest=TINY)
    if not (is_named_so or np.isin(levels, (0, 1)).all()) and re.fullmatch(AMOUNTS, word):
        return Scale(bottom=-TINY)
    low, high = next((r for r in RANGES if _fits(levels, counts, *r)), (-np.inf, np.inf))
    # Amounts can start small, so their later values have no limit.
    limit = high if is_named_so or levels[0] < low or levels[-1] > high else np.inf
    levels, counts = (column[(low <= levels) & (levels <= high)] for column in (levels, counts))
    # Where −1 is far rarer than 1, a 0 is no midpoint, except among votes.
    is_lopsided = 4 * counts[levels == -1].sum() < counts[levels == 1].sum()
    is_lopsided &= 0 in levels and not re.fullmatch(OPINIONS, word)
    if np.isin(levels, (-1, 0, 1) if is_lopsided else (0, 1)).all():
        return Scale(is_named_so, 0, -limit, limit)
    rated, shares = levels[levels > 0], counts[levels > 0] / max(counts[levels > 0].sum(), 1)
    top = float(rated[np.searchsorted(shares.cumsum(), 1 - TOP_SHARE)]) if len(rated) else 0
    if levels[0] < -1 or (levels[0] < 0 and top <= 2):  # The scale is centred on 0.
        is_rating = is_named_so or len(levels) <= MOST_LEVELS
        return Scale(True, -TINY, -limit, limit) if is_rating else Scale(bottom=-TINY)
    is_percent = 90 <= top <= high == 100 and bool(re.fullmatch(SCORES, word))
    if not _are_ratings(rated, shares, top, is_named_so or is_percent):
        return amounts
    return Scale(True, round(BOTTOM * top, 6), TINY if top in USUAL_TOPS else 0, high)


def _fits(levels: np.ndarray, counts: np.ndarray, low: int, high: int) -> bool:
    """Whether any values outside the range are codes or slips, set well apart from the rest."""
    is_inside = (low <= levels) & (levels <= high)
    slips = counts[~is_inside & ~np.isin(levels, CODES)].sum() / counts.sum()
    is_apart = (np.diff(levels)[np.diff(is_inside)] > 1).all()
    return bool(is_inside.any() and is_apart and slips <= SLIP_SHARE * (is_inside.sum() > 2))


def _are_ratings(levels: np.ndarray, shares: np.ndarray, top: float, is_named_so: bool) -> bool:
    """Tell ratings from counts, which are mostly low and get rarer as they grow."""
    if is_named_so and top in USUAL_TOPS and top == levels[-1]:
        return True
    if len(levels) > 2 and shares[0] >= 0.5 and (np.diff(shares[:4]) < 0).all():
        return False
    are_stars = top <= max(USUAL_TOPS) and not (levels * 2 % 1).any()
    is_mostly_low = shares[levels <= BOTTOM * top].sum() > (0.9 if is_named_so else 0.6)
    return (is_named_so or are_stars) and not is_mostly_low
