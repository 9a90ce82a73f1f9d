"""What a column of numbers is: ratings, a yes or no, or an amount. Training events decide."""

import re
from dataclasses import dataclass

import numpy as np

from siftrec.data.interactions import Mask
from siftrec.data.roles import OUTCOMES, is_rating_name
from siftrec.data.tables.columns import plain

BOTTOM = 0.4
"""Ratings up to this share of the highest are negative: 2 of 5 stars, or 4 of 10."""
BELOW_ZERO = -float(np.finfo(np.float32).tiny)
USUAL_TOPS = (5, 10)
"""Scales with these tops start above 0, so a 0 in one means unrated."""
FILLER = 99
STRAY_SHARE = 0.001
"""Values this rare, such as 55 for 5, are not the top of a scale."""
MOST_LEVELS = 21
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


def scale_of(values: np.ndarray, name: str) -> Scale:
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_named_so = is_rating_name(name) or bool(re.fullmatch(OPINIONS, plain(name)))
    if not is_named_so and re.fullmatch(DURATIONS, plain(name)):
        return Scale()
    if levels.tolist() == [0] and not re.fullmatch(OUTCOMES + "|label", plain(name)):
        return Scale(unrated=(0,))
    if np.isin(levels, (0, 1)).all():
        return Scale(is_named_so, 0)
    if not is_named_so and re.fullmatch(AMOUNTS, plain(name)):
        return Scale(bottom=BELOW_ZERO)
    fillers = (FILLER,) if np.all((levels <= max(USUAL_TOPS)) | (levels == FILLER)) else ()
    is_level = (levels > 0) & ~np.isin(levels, fillers)
    rated, shares = levels[is_level], counts[is_level] / max(counts[is_level].sum(), 1)
    top = float(rated[np.searchsorted(shares.cumsum(), 1 - STRAY_SHARE)]) if len(rated) else 0
    if levels[0] < -1 or (levels[0] < 0 and top <= 2):  # The scale is centred on 0.
        return Scale(is_named_so or len(levels) <= MOST_LEVELS, BELOW_ZERO, fillers)
    bottom = round(BOTTOM * top, 6)
    if not _are_ratings(rated, shares, top, is_named_so):
        return Scale()
    return Scale(True, bottom, (-1, *fillers, 0) if top in USUAL_TOPS else (-1, *fillers))


def _are_ratings(levels: np.ndarray, shares: np.ndarray, top: float, is_named_so: bool) -> bool:
    """People also call counts ratings. Most counts are low, and each is rarer than the last."""
    if is_named_so and top in USUAL_TOPS and top == levels[-1]:
        return True
    if len(levels) > 2 and shares[0] >= 0.5 and (np.diff(shares[:4]) < 0).all():
        return False
    are_stars = top <= max(USUAL_TOPS) and not (levels * 2 % 1).any()
    is_mostly_low = shares[levels <= BOTTOM * top].sum() > (0.9 if is_named_so else 0.6)
    return (is_named_so or are_stars) and not is_mostly_low
