"""Ranking many blends quickly, each among a pool of items: those in any member's list."""

from collections.abc import Sequence

import numpy as np

from siftrec.common.compiled import compiled
from siftrec.common.threads import even_spans, in_parallel
from siftrec.data.interactions import Floats, Indices, Interactions
from siftrec.evaluation.backtest import Window
from siftrec.evaluation.metrics import Ranks
from siftrec.evaluation.validation import DEPTH
from siftrec.fitting.auto.trials import Tried
from siftrec.fitting.auto.validation import Scores, ValidationScorer
from siftrec.scoring.query import Query
from siftrec.scoring.ranking import in_blocks
from siftrec.scoring.scorers import Scorer

SOFTNESS = 0.04
"""In a soft rank, scores count as nearly tied within this share of their list's deviation."""
SPANS = 2  # It does not depend on the threads, so neither does the rounding.


class ItemPool:
    def __init__(self, judge: ValidationScorer, members: Sequence[Tried]) -> None:
        backtest, listed = judge.backtest, np.sort(np.hstack([tried.lists for tried in members]))
        size = len(listed), backtest.windows[0].rows.n_items
        owners, places = np.nonzero(np.diff(listed, prepend=-1))
        pool = Interactions(owners, listed[owners, places], *size)
        items = backtest.of_targets(lambda window: window.holdout.targets.items)
        targets = Interactions(backtest.owners, items, *size)
        self.judge, self.offsets, self.firsts = judge, pool.offsets, targets.offsets
        self.places = np.where(targets.within(pool), pool.pairs.searchsorted(targets.pairs), -1)
        self.scores = np.empty((len(members), len(pool)), np.float32)
        by_window = backtest.by_window(np.arange(len(listed)))
        for scores, tried in zip(self.scores, members, strict=True):
            for own in zip(judge.lifted(tried.scorers), backtest.windows, by_window, strict=True):
                _gather(*own, pool, scores, judge.threads)
        self.spreads = np.array([_spread(scores, pool) for scores in self.scores])
        """A member's multiplier is its share of the blend divided by this."""
        self.scores /= self.spreads[:, None]
        self.merits = np.array([tried.scores.merit for tried in members])

    def evaluate(self, shares: np.ndarray) -> Scores:
        scores = shares.astype(np.float32) @ self.scores
        return self.judge.of_ranks(_ranks(scores, self.offsets, self.firsts, self.places))

    def slope(self, shares: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """The gradient of NDCG with soft ranks, where each target has this gain."""
        gains = gains / self.judge.ideal[self.judge.backtest.owners]

        def of_lists(span: slice) -> np.ndarray:
            offsets, firsts = (a[span.start : span.stop + 1] for a in (self.offsets, self.firsts))
            return _slope(
                self.scores, shares.astype(np.float32), offsets, firsts, self.places, gains
            )

        spans = even_spans(np.diff(self.firsts) + 1, SPANS)
        return np.sum(in_parallel(of_lists, spans, self.judge.threads), 0)


def _gather(
    scorer: Scorer, window: Window, lists: Indices, pool: Interactions, out: Floats, threads: int
) -> None:
    def fill(places: Indices) -> None:
        query = Query(window.holdout.users[places], window.rows, window.holdout.seen)
        first, last = lists[places[[0, -1]]]
        rows = slice(pool.offsets[first], pool.offsets[last + 1])
        out[rows] = scorer.scores(query)[pool.users[rows] - first, pool.items[rows]]

    in_blocks(fill, (np.arange(len(lists)),), scorer, pool.n_items, threads)


def _spread(scores: np.ndarray, pool: Interactions) -> float:
    """The mean distance of a score from its list's mean."""
    means = np.bincount(pool.users, scores)[pool.users] / pool.user_counts[pool.users]
    return float(np.abs(scores - means).sum() / max(len(scores), 1)) or 1.0


@compiled
def _ranks(scores: Floats, offsets: Indices, firsts: Indices, places: Indices) -> Ranks:
    ranks = np.zeros(len(places), np.int32)
    for owner in range(len(firsts) - 1):
        for target in range(firsts[owner], firsts[owner + 1]):
            place = places[target]
            if place < 0:
                continue
            rank, own = np.int32(0), scores[place]
            for other in range(offsets[owner], place + 1):  # The lower number wins a tie.
                rank += scores[np.uint64(other)] >= own
            for other in range(place + 1, offsets[owner + 1]):
                rank += scores[np.uint64(other)] > own
            ranks[target] = rank if rank <= DEPTH else 0
    return ranks


@compiled
def _slope(
    members: Floats,
    shares: Floats,
    offsets: Indices,
    firsts: Indices,
    places: Indices,
    gains: np.ndarray,
) -> np.ndarray:
    slope = np.zeros(len(shares))
    for owner in range(len(firsts) - 1):
        start, stop, own = (
            offsets[owner],
            offsets[owner + 1],
            slice(firsts[owner], firsts[owner + 1]),
        )
        if places[own].max() < 0:
            continue
        scores = np.zeros(stop - start, np.float32)
        for member, share in enumerate(shares):
            for other, score in enumerate(members[member, start:stop]):
                scores[other] += share * score
        pulls = _pulls(scores, places[own] - start, gains[own])
        for member in range(len(shares)):
            total = np.float32(0)
            for other, score in enumerate(members[member, start:stop]):
                total += pulls[other] * score
            slope[member] += total
    return slope


@compiled
def _pulls(scores: Floats, places: Indices, gains: np.ndarray) -> Floats:
    """The gradient of one list's DCG by its scores, up to a constant factor.

    An item is above a target by the amount ½ + ½·x/√(1 + x²), where x is its scaled lead.
    """
    pulls, nearness = np.zeros_like(scores), np.empty_like(scores)
    scores -= scores.mean()
    width, one = SOFTNESS * scores.std() + 1e-20, np.float32(1)
    scores /= width
    for target, place in enumerate(places):
        if place < 0:
            continue
        above, own = np.float32(0), scores[place]
        for other in range(len(scores)):
            lead = scores[other] - own
            inverse = one / np.sqrt(one + lead * lead)
            nearness[other] = inverse * inverse * inverse
            above += lead * inverse
        rank = (1 + len(scores) + above) / 2
        nearness *= gains[target] / ((rank + 1) * np.log(rank + 1) ** 2)
        pulls -= nearness
        pulls[place] += nearness.sum()
    # Stretching all of a list's scores widens its ties as much, and so gains nothing.
    pulls -= scores * (pulls * scores).mean() * SOFTNESS**2
    pulls /= width
    return pulls
