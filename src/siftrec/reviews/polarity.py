"""The polarity of opinion words: the lexicons', unless the ratings clearly disagree."""

from collections import defaultdict
from collections.abc import Iterable
from math import isnan, sqrt
from statistics import fmean, pstdev

import numpy as np

from siftrec.reviews.lexicons import load_opinions, load_valences

Use = tuple[str, str]
"""An aspect and its opinion word. An empty aspect stands for the word's use with any aspect."""

MIN_USES, MIN_PAIR_USES = 5, 10
Z_THRESHOLD = 2.5
"""How many standard errors a word's mean rating must be from the overall mean to give it a sign."""


def learn_polarities(uses: Iterable[set[Use]], signal: np.ndarray | None) -> dict[Use, int]:
    """Learn signs from each review's rating, and the uses in it that are not negated.

    A signal counts as ratings if it varies, and has whole or half steps from 0 to 10.
    """
    known = [] if signal is None else signal[~np.isnan(signal)].tolist()
    if signal is None or len(set(known)) < 2 or not np.isin(known, np.arange(21) / 2).all():
        return {}
    mean, spread = fmean(known), pstdev(known)
    ratings, evaluative = defaultdict(list), set[str]()
    for review, rating in zip(uses, signal.tolist(), strict=True):
        evaluative.update(word for aspect, word in review if not aspect)
        for use in () if isnan(rating) else review | {("", word) for _, word in review}:
            ratings[use].append(rating)
    signs = {
        use: _learn_sign(use, (fmean(given) - mean) / spread, len(given))
        for use, given in ratings.items()
        if len(given) >= (MIN_PAIR_USES if use[0] else MIN_USES)
        and use[1] in evaluative  # Nothing is "very electric".
    }
    return {use: sign for use, sign in signs.items() if sign is not None}


def get_sign(learned: dict[Use, int], aspect: str, word: str) -> int:
    """Return 1 or −1, or 0 for a neutral word."""
    if word.startswith("too "):
        return -1
    general = learned.get(("", word), load_opinions().get(word, 0))
    return learned.get((aspect, word), general)


def _learn_sign(use: Use, lift: float, count: int) -> int | None:
    """Return the sign that the ratings show, if any. `lift` is their standardised mean.

    Most ratings are high, so mild praise lies below the mean, and only a large drop is negative.
    A mildly negative word whose ratings do not drop is not a complaint, as in "low price".
    """
    aspect, word = use
    z, listed, valence = lift * sqrt(count), load_opinions().get(word), load_valences().get(word, 0)
    if listed == 1:
        return -1 if lift <= -1.75 and z <= -2 * Z_THRESHOLD else None
    if listed == -1:
        if z >= 2 * Z_THRESHOLD:
            return 1
        return int(z >= 1) if aspect and valence > -0.4 and lift > 0 else None
    leaning = z + 10 * valence
    if leaning >= Z_THRESHOLD:
        return 1
    return -1 if leaning <= -Z_THRESHOLD and lift <= (-1 if valence > 0 else -0.5) else None
