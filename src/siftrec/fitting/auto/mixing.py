"""The weights of a blend.

They start equal, and climb the gradient of a smooth NDCG (Qin et al., 2010). With few validation
users they are then drawn back towards each member's own merit. So members that validation cannot
tell apart share the weight, and a few more events move it only a little.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from siftrec.fitting.auto.pool import ItemPool
from siftrec.fitting.auto.trials import Tried, best_of
from siftrec.fitting.auto.validation import CLEAR, NEGLIGIBLE, Scores, ValidationScorer

STEPS, STEP_SIZE, MOMENTUM = 40, 0.5, 0.7
PRIOR_LISTS, TEMPERATURE = 1000, 0.15
"""That prior counts as so many lists. It falls by e for each such share of the best merit."""
LEAST_SHARE = 0.03
BYTES_A_ROW, LEAST_BYTES, MOST_BYTES = 300, 10**7, 5 * 10**8
"""A model may take this much for each training row. Beyond that, a member has to earn its size."""
TIE_BREAKER = 1e-6


class Part(NamedTuple):
    tried: Tried
    share: float
    weight: float


class Mix(NamedTuple):
    parts: list[Part]
    """The largest share first."""
    scores: Scores
    is_baseline: bool


def best_mix(judge: ValidationScorer, finalists: Sequence[Tried], baseline: Tried) -> Mix:
    """The best blend, or the baseline if that is better."""
    pool, floor = ItemPool(judge, finalists), baseline.scores.plain.mean()
    sizes = np.array([tried.scorers[0].nbytes for tried in finalists])
    allowance = np.clip(BYTES_A_ROW * len(judge.backtest.windows[0].rows), LEAST_BYTES, MOST_BYTES)
    # A stronger signal may not buy a plain score below the baseline's.
    for gains in (judge.gains, np.ones_like(judge.gains))[: 1 + bool(np.ptp(judge.gains))]:
        shares = without_idle_members(pool, gains, sizes / allowance)
        if (scores := pool.evaluate(shares)).plain.mean() > floor:
            break
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    weights = shares / pool.spreads
    parts = [
        Part(finalists[n], float(shares[n]), float(weights[n] / weights[order[0]])) for n in order
    ]
    if is_baseline := bool(
        scores.plain.mean() <= floor and baseline.scorers[0].nbytes <= allowance
    ):
        parts, scores = [Part(baseline, 1, 1)], baseline.scores
    # Visitors and similar items need a member that relates items.
    relating = [tried for tried in finalists if tried.scorers[0].relates_items]
    if relating and not any(part.tried.scorers[0].relates_items for part in parts):
        small = [tried for tried in relating if tried.scorers[0].nbytes <= allowance]
        parts.append(Part(best_of(*small or relating[:1]), 0, TIE_BREAKER))
    return Mix(parts, scores, is_baseline)


def without_idle_members(pool: ItemPool, gains: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """From the largest down, drop each member that clearly adds nothing.

    While the sizes add up to more than 1, a large member has to show a gain: three more standard
    errors for each doubling. Smaller members that were left out may then take its place.
    """
    shares = best_shares(pool, gains, np.ones(len(sizes)))
    for member in np.argsort(-sizes, kind="stable"):
        is_other, total = np.arange(len(sizes)) != member, sizes[shares > 0].sum()
        if not shares[member]:
            continue
        without, needed = shares * is_other / (1 - shares[member] or 1), -CLEAR
        if total > 1 and sizes[member] > total / 10:
            is_open = is_other & ((shares > 0) | (sizes < sizes[member]))
            without, needed = best_shares(pool, gains, 1.0 * is_open), 3 * np.log2(total) - CLEAR
        if without.any():
            scores = pool.evaluate(shares)
            gain = scores.gain_over(pool.evaluate(without))
            shares = (
                shares if gain.mean - needed * gain.error > NEGLIGIBLE * scores.merit else without
            )
    return shares


def best_shares(pool: ItemPool, gains: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Multiplicative steps that get shorter. A member that starts at 0 stays there."""
    shares, direction = start / max(start.sum(), 1), np.zeros(len(start))
    for step in range(STEPS if np.count_nonzero(start) > 1 else 0):
        slope = pool.slope(shares, gains) * np.sqrt(shares)
        direction = MOMENTUM * direction + (1 - MOMENTUM) * slope / max(abs(slope).max(), 1e-30)
        shares = shares * np.exp(STEP_SIZE * (1 - step / STEPS) * direction)
        shares /= shares.sum()
    prior = start * np.exp(pool.merits / (TEMPERATURE * pool.merits.max() or 1))
    trust = len(pool.offsets) / (len(pool.offsets) + PRIOR_LISTS)
    shares = trust * shares + (1 - trust) * prior / (prior.sum() or 1)
    shares = np.where(shares < LEAST_SHARE, 0, shares)
    return shares / max(shares.sum(), LEAST_SHARE)
