"""The compiled top k of many rows of scores. Of two equal scores, the lower item wins."""

import numpy as np

from siftrec.common.compiled import compiled
from siftrec.common.lanes import LANES, above, count_bits, larger, load, store
from siftrec.data.interactions import Floats, Indices

PREVIEW = 400  # times k: the scores from which a first floor is found


@compiled
def fill_best(
    scores: Floats,
    starts: Indices,
    stops: Indices,
    seen_items: Indices,
    best_items: Indices,
    best_scores: Floats,
) -> None:
    """Fill in each row's best. Indices are unsigned where it matters, to spare a sign test.

    Scores above a floor are set aside. When there are too many, the best k raise the floor.
    """
    n_items, k = scores.shape[1], best_items.shape[1]
    groups = 2 * k + -2 * k % LANES
    n_previewed = min(n_items, PREVIEW * k)
    preview, maxima = np.empty((1, n_previewed), np.float32), np.empty((1, groups), np.float32)
    items, values = np.empty(groups + LANES, np.int64), np.empty((1, groups + LANES), np.float32)
    ties, seen_by = np.empty(len(items), np.int64), np.full(n_items, -1, np.int32)
    for row in range(len(scores)):
        for place in range(n_previewed):
            preview[0, place] = scores[row, place]
        for place in range(starts[row], stops[row]):
            seen_by[seen_items[place]] = row
            if seen_items[place] < n_previewed:
                preview[0, seen_items[place]] = -np.inf
        count, floor = 0, _below_kth(preview, k, maxima)
        for start in range(0, n_items, LANES):
            risers = above(load(scores, row, start), floor)
            while risers:
                item = np.uint64(start + count_bits((risers & -risers) - 1))
                if item >= n_items:
                    break
                items[np.uint64(count)], values[0, np.uint64(count)] = item, scores[row, item]
                count, risers = count + (seen_by[item] != row), risers & risers - 1
            if count >= groups:
                _sort_into(best_items[row], best_scores[row], items, values, count, ties)
                for place in range(k):
                    items[place], values[0, place] = best_items[row, place], best_scores[row, place]
                count, floor = k, best_scores[row, k - 1]
        _sort_into(best_items[row], best_scores[row], items, values, count, ties)


@compiled
def _sort_into(
    best_items: Indices,
    best_scores: Floats,
    items: Indices,
    values: Floats,
    count: int,
    ties: Indices,
) -> None:
    """A stable sort with no branch to mispredict: a value's place is how many are above it."""
    for place in range(count + -count % LANES):
        ties[place] = 0
        values[0, place] = values[0, place] if place < count else -np.inf
    for place in range(count):
        higher = _count_above(values, count, values[0, place])
        rank, ties[higher] = higher + ties[higher], ties[higher] + 1
        if rank < len(best_items):
            best_items[rank], best_scores[rank] = items[place], values[0, place]


@compiled
def _count_above(values: Floats, size: int, floor: np.float32) -> int:
    count = 0
    for start in range(0, size, LANES):
        count += count_bits(above(load(values, 0, start), floor))
    return count


@compiled
def _below_kth(scores: Floats, k: int, maxima: Floats) -> np.float32:
    """A value below the kth largest score: a little under the kth largest of groups' maxima."""
    groups = maxima.shape[1]
    for group in range(groups):
        maxima[0, group] = -np.inf
    for at in range(0, groups, LANES):
        largest = load(maxima, 0, at)
        for start in range(at, scores.shape[1] - LANES + 1, groups):
            largest = larger(load(scores, 0, start), largest)
        store(maxima, 0, at, largest)
    kth = np.float32(1e38)
    for group in range(groups):
        is_among_best = _count_above(maxima, groups, maxima[0, group]) < k
        kth = min(kth, maxima[0, group] if is_among_best else kth)
    return kth - abs(kth) * np.float32(1e-6) - np.float32(1e-30)
