"""Weights for a blend, by greedy steps from the best yardstick (after Caruana et al., ICML 2004).

Hundreds of blends are tried, so each is ranked within a pool: the items in any member's list.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from siftrec.common.compiled import compiled
from siftrec.data.interactions import Indices, Interactions
from siftrec.evaluation.metrics import Ranks
from siftrec.fitting.auto.blend import summed
from siftrec.fitting.auto.judge import CHOICE_ALPHA, STEP_ALPHA, Judge, Scores
from siftrec.fitting.auto.trials import Tried, best_of
from siftrec.learned.training.validation import DEPTH
from siftrec.models.weighting import ItemToItem
from siftrec.scoring.ranking import CPU_BLOCK, Ranker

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


def mixed(judge: Judge, finalists: Sequence[Tried]) -> Mix:
    """The best blend, or the first finalist, which is the yardstick, if none is clearly better."""
    pool = Pool(judge, [tried.ranker for tried in finalists], [tried.lists for tried in finalists])
    shares = best_shares(pool)
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    weights = pool.weights(shares) / pool.weights(shares)[order[0]]
    parts = [Part(finalists[n], float(shares[n]), float(weights[n])) for n in order]
    scores = judge.of_lists(judge.lists(ranker_of(parts)))
    if not scores.beats(finalists[0].scores, CHOICE_ALPHA):
        parts, scores = [Part(finalists[0], 1, 1)], finalists[0].scores
    # Visitors and similar items need a member that relates items.
    relating = [tried for tried in finalists if isinstance(tried.model, ItemToItem)]
    if relating and not any(isinstance(part.tried.model, ItemToItem) for part in parts):
        parts.append(Part(best_of(*relating), 0, TIE_BREAKER))
    return Mix(parts, scores)


def ranker_of(parts: Sequence[Part]) -> Ranker:
    return summed((part.weight, part.tried.ranker) for part in parts)


class Pool:
    def __init__(self, judge: Judge, rankers: Sequence[Ranker], lists: Sequence[Indices]) -> None:
        listed, n_items = np.sort(np.hstack(lists)), judge.holdout.seen.n_items
        owners, places = np.nonzero(np.diff(listed, prepend=-1))
        pool = Interactions(owners, listed[owners, places], len(listed), n_items)
        targets = Interactions(judge.owners, judge.targets.items, len(listed), n_items)
        self.judge, self.offsets = judge, pool.offsets
        self.places = np.where(targets.within(pool), pool.pairs.searchsorted(targets.pairs), -1)
        self.scores = np.stack([_gathered(ranker, judge.users, pool) for ranker in rankers])
        self.spreads = np.array([_spread(scores, pool) for scores in self.scores])

    def weights(self, shares: np.ndarray) -> np.ndarray:
        """Each member's multiplier, such that it has this share of the scores' spread."""
        return shares / self.spreads

    def judged(self, shares: np.ndarray) -> Scores:
        scores = self.weights(shares).astype(np.float32) @ self.scores
        return self.judge.of_ranks(_ranks(scores, self.offsets, self.judge.owners, self.places))


def best_shares(pool: Pool) -> np.ndarray:
    """The first member is the yardstick. No step may fall below its plain NDCG."""
    alone = np.eye(len(pool.scores))
    shares, scores = alone[0], pool.judged(alone[0])
    floor = scores.plain.mean()
    for _ in range(ROUNDS):
        mixes = [(1 - step) * shares + step * member for step in STEPS for member in alone]
        judged = ((mix, pool.judged(mix)) for mix in mixes)
        allowed = (pair for pair in judged if pair[1].plain.mean() >= floor)
        mix, better = max(allowed, key=lambda pair: pair[1].merit, default=(shares, scores))
        if not better.beats(scores, STEP_ALPHA):
            break
        shares, scores = mix, better
    return shares


def _gathered(ranker: Ranker, users: Indices, pool: Interactions) -> np.ndarray:
    scores, size = np.empty(len(pool), np.float32), max(CPU_BLOCK // pool.n_items, 1)
    for start in range(0, len(users), size):
        block = ranker(torch.from_numpy(users[start : start + size])).numpy()
        rows = slice(pool.offsets[start], pool.offsets[start + len(block)])
        scores[rows] = block[pool.users[rows] - start, pool.items[rows]]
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
