"""Weights for a blend, by greedy steps from the best baseline (after Caruana et al., ICML 2004).

Hundreds of blends are tried, so each is ranked within a pool: the items in any member's list.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from siftrec.common.compiled import compiled
from siftrec.common.threads import in_parallel
from siftrec.data.interactions import Indices, Interactions
from siftrec.evaluation.metrics import Ranks
from siftrec.evaluation.validation import DEPTH
from siftrec.fitting.auto.trials import Tried, best_of
from siftrec.fitting.auto.validation import CHOICE_ALPHA, STEP_ALPHA, Scores, ValidationScorer
from siftrec.scoring.query import Query
from siftrec.scoring.ranking import in_blocks
from siftrec.scoring.scorers import Blend, Scorer

STEPS = (1, 0.7, 0.5, 0.35, 0.2, 0.1)
ROUNDS = 6
TIE_BREAKER = 1e-6


class Part(NamedTuple):
    tried: Tried
    share: float
    weight: float


class Mix(NamedTuple):
    parts: list[Part]
    """The largest share first."""
    scores: Scores


def best_mix(judge: ValidationScorer, finalists: Sequence[Tried]) -> Mix:
    """The best blend, or the first finalist, which is the baseline, if none is clearly better."""
    pool = ItemPool(
        judge, [tried.scorer for tried in finalists], [tried.lists for tried in finalists]
    )
    sizes = np.array([tried.spec.cls.memory(tried.spec.config, judge.train) for tried in finalists])
    shares = without_idle_members(pool, best_shares(pool), sizes)
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    weights = pool.weights(shares) / pool.weights(shares)[order[0]]
    parts = [Part(finalists[n], float(shares[n]), float(weights[n])) for n in order]
    blend = Blend(tuple(p.tried.scorer for p in parts), tuple(p.weight for p in parts))
    scores = judge.of_lists(judge.lists(blend))
    if not scores.beats(finalists[0].scores, CHOICE_ALPHA):
        parts, scores = [Part(finalists[0], 1, 1)], finalists[0].scores
    # Visitors and similar items need a member that relates items.
    relating = [tried for tried in finalists if tried.scorer.relates_items]
    if relating and not any(part.tried.scorer.relates_items for part in parts):
        parts.append(Part(best_of(*relating), 0, TIE_BREAKER))
    return Mix(parts, scores)


class ItemPool:
    def __init__(
        self, judge: ValidationScorer, scorers: Sequence[Scorer], lists: Sequence[Indices]
    ) -> None:
        listed, n_items = np.sort(np.hstack(lists)), judge.holdout.seen.n_items
        owners, places = np.nonzero(np.diff(listed, prepend=-1))
        pool = Interactions(owners, listed[owners, places], len(listed), n_items)
        targets = Interactions(judge.owners, judge.targets.items, len(listed), n_items)
        self.judge, self.offsets = judge, pool.offsets
        self.places = np.where(targets.within(pool), pool.pairs.searchsorted(targets.pairs), -1)
        self.scores = np.stack([_gather(scorer, judge, pool) for scorer in scorers])
        self.spreads = np.array([_spread(scores, pool) for scores in self.scores])

    def weights(self, shares: np.ndarray) -> np.ndarray:
        """Each member's multiplier, such that it has this share of the scores' spread."""
        return shares / self.spreads

    def evaluate(self, shares: np.ndarray) -> Scores:
        scores = self.weights(shares).astype(np.float32) @ self.scores
        return self.judge.of_ranks(_ranks(scores, self.offsets, self.judge.owners, self.places))


def best_shares(pool: ItemPool) -> np.ndarray:
    """The first member is the baseline. No step may fall below its plain NDCG."""
    alone = np.eye(len(pool.scores))
    shares, scores = alone[0], pool.evaluate(alone[0])
    floor = scores.plain.mean()
    for _ in range(ROUNDS):
        mixes = [(1 - step) * shares + step * member for step in STEPS for member in alone]
        judged = zip(mixes, in_parallel(pool.evaluate, mixes, pool.judge.threads), strict=True)
        allowed = (pair for pair in judged if pair[1].plain.mean() >= floor)
        mix, better = max(allowed, key=lambda pair: pair[1].merit, default=(shares, scores))
        if not better.beats(scores, STEP_ALPHA):
            break
        shares, scores = mix, better
    return shares


def without_idle_members(pool: ItemPool, shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each member must gain as a step does, and clearly if it is larger than all the others."""
    floor = pool.evaluate(np.eye(len(shares))[0]).plain.mean()
    for member in np.argsort(-sizes, kind="stable"):
        others = np.where(np.arange(len(shares)) == member, 0, shares)
        if shares[member] and others.any():
            alpha = CHOICE_ALPHA if sizes[member] > sizes[others > 0].sum() else STEP_ALPHA
            without = pool.evaluate(others)
            if without.plain.mean() >= floor and not pool.evaluate(shares).beats(without, alpha):
                shares = others / others.sum()
    return shares


def _gather(scorer: Scorer, judge: ValidationScorer, pool: Interactions) -> np.ndarray:
    scores = np.empty(len(pool), np.float32)

    def fill(places: Indices) -> None:
        block = scorer.scores(Query(judge.users[places], judge.train, judge.holdout.seen))
        rows = slice(pool.offsets[places[0]], pool.offsets[places[-1] + 1])
        scores[rows] = block[pool.users[rows] - places[0], pool.items[rows]]

    in_blocks(fill, (np.arange(len(judge.users)),), scorer, pool.n_items, judge.threads)
    return scores


def _spread(scores: np.ndarray, pool: Interactions) -> float:
    """The mean distance of a score from its user's mean."""
    means = np.bincount(pool.users, scores)[pool.users] / pool.user_counts[pool.users]
    return float(np.abs(scores - means).sum() / max(len(scores), 1)) or 1.0


@compiled
def _ranks(scores: np.ndarray, offsets: Indices, owners: Indices, places: Indices) -> Ranks:
    ranks = np.zeros(len(places), np.int32)
    for target, place in enumerate(places):
        if place < 0:
            continue
        rank, own = np.int32(0), scores[place]
        for other in range(offsets[owners[target]], place + 1):  # The lower number wins a tie.
            rank += scores[np.uint64(other)] >= own
        for other in range(place + 1, offsets[owners[target] + 1]):
            rank += scores[np.uint64(other)] > own
        ranks[target] = rank if rank <= DEPTH else 0
    return ranks
