"""Ranking metrics for each user, from the rank of each of their targets.

With targets G, and h hits among the first k items:

    recall = h / |G|      precision = h / k      f1 = 2h / (k + |G|)      hr = 1 if h > 0
    ndcg   = Σ over hits of 1 / log2(rank + 1), over the same sum for ranks 1 to min(k, |G|)
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from siftrec.data.interactions import Indices, Mask

METRICS = ("recall", "ndcg", "precision", "f1", "hr")

Ranks = NDArray[np.int32]
"""For each target, its place in its user's list, from 1; or 0 if it is not in the list."""


def user_metrics(users: Indices, ranks: Ranks, ks: Iterable[int]) -> dict[str, NDArray[np.float64]]:
    """Values such as `ndcg@20`, one for each distinct user. `users`, one a target, are sorted."""
    owners = np.cumsum(np.diff(users, prepend=-1) > 0) - 1
    n_targets = np.bincount(owners)
    ideal = np.cumsum(1 / np.log2(np.arange(n_targets.max(initial=0)) + 2))
    values: dict[str, NDArray[np.float64]] = {}
    for k in ks:
        hit = (ranks > 0) & (ranks <= k)
        hits = np.bincount(owners[hit], minlength=len(n_targets))
        gain = np.bincount(owners[hit], 1 / np.log2(ranks[hit] + 1), minlength=len(n_targets))
        values |= {
            f"recall@{k}": hits / n_targets,
            f"ndcg@{k}": gain / ideal[np.minimum(n_targets, k) - 1],
            f"precision@{k}": hits / k,
            f"f1@{k}": 2 * hits / (k + n_targets),
            f"hr@{k}": (hits > 0).astype(float),
        }
    return values


def mean_metrics(users: Indices, ranks: Ranks, ks: Iterable[int]) -> dict[str, float]:
    """Each metric's mean, in which every user counts the same."""
    return {name: float(values.mean()) for name, values in user_metrics(users, ranks, ks).items()}


def auc(scores: np.ndarray, marked: Mask) -> float:
    """The chance that a marked row scores above an unmarked one, a tie counting half."""
    if marked.all() or not marked.any():
        return np.nan
    others = np.sort(scores[~marked])
    below, up_to = (others.searchsorted(scores[marked], side) for side in ("left", "right"))
    return float((below + up_to).mean() / 2 / len(others))
