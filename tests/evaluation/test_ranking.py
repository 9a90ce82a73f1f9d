import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from siftrec.common.errors import SiftrecError
from siftrec.learned.model import Solved
from siftrec.learned.scorer import Network
from siftrec.scoring import ranking
from siftrec.scoring.query import Query
from siftrec.scoring.ranking import LONG_LIST, Fallback, Ranker

from helpers import Fixed, rows_of


class Tabled(Solved):
    def ranker(self):
        return lambda users: self.config(users)


def top_k(scorer, seen, k, users=None, fallback=None, threads=1):
    query = Query(np.arange(seen.n_users) if users is None else np.array(users), seen, seen)
    return Ranker(scorer, seen, fallback).lists(query, k, threads)


def by_sorting(scores, seen, k):
    lists = []
    for row, items in zip(scores, seen, strict=True):
        order = np.argsort(-row, kind="stable")
        best = [item for item in order if item not in items and row[item] > -np.inf][:k]
        lists.append(best + [-1] * (min(k, len(row)) - len(best)))
    return lists


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_items, k = (
        draw(st.sampled_from([1, 5, 33, 200, 1500])),
        draw(st.sampled_from([1, 3, 20, 100, LONG_LIST])),
    )
    levels = draw(st.sampled_from([[0], [-1, -0.0, 0, 1], [-np.inf, np.nan, 2, np.inf], None]))
    scores = rng.choice(levels, (6, n_items)) if levels else rng.normal(size=(6, n_items))
    seen = [set(np.flatnonzero(rng.random(n_items) < share)) for share in np.linspace(0, 1, 6)]
    return scores.astype(np.float32), seen, k


@given(problems())
def test_lists_equal_a_stable_sort_without_the_seen_items(problem):
    scores, seen, k = problem
    rows, expected = rows_of(seen, scores.shape[1]), by_sorting(*problem)
    assert top_k(Fixed(scores), rows, k).items.tolist() == expected
    assert [
        top_k(Fixed(scores), rows, k, [user]).items[0].tolist() for user in range(6)
    ] == expected


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@given(problems())
def test_the_top_k_for_a_gpu_gives_the_same_lists(device, problem):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    scores, seen, k = problem
    rows = rows_of(seen, scores.shape[1])
    network = Network(Tabled(torch.from_numpy(scores).to(device).__getitem__, rows))
    items, _ = network._best(Query(np.arange(6), rows, rows), min(k, rows.n_items))
    assert items.tolist() == by_sorting(*problem)


def test_tied_scores_give_the_same_lists_in_blocks_of_any_size(monkeypatch):
    scorer = Fixed(np.random.default_rng(0).integers(3, size=(20, 50)))
    seen = rows_of([[user] for user in range(20)], 50)
    whole = top_k(scorer, seen, 10).items
    monkeypatch.setattr(ranking, "BLOCK", 1)
    for size in (1, 7):
        monkeypatch.setattr(ranking, "FEWEST_USERS", size)
        assert np.array_equal(top_k(scorer, seen, 10, threads=3).items, whole)


def test_scores_that_keep_rising_keep_raising_the_floor():
    lists = top_k(Fixed([np.arange(3000) // 2] * 2), rows_of([{5, 2998}] * 2, 3000), 3)
    assert lists.items.tolist() == [[2999, 2996, 2997]] * 2


def test_popularity_serves_unknown_users_and_orders_items_without_a_link():
    train = rows_of([[0], [2, 3], [3], []], 5)
    lists = top_k(Fixed([[0, 7, 0, 0, 0]]), train, 3, [0, 3, 9], Fallback.of(train))
    assert lists.items.tolist() == [[1, 3, 2], [3, 0, 2], [3, 0, 2]]
    assert lists.scores.tolist() == [[7, 0, 0], [2, 1, 1], [2, 1, 1]]
    assert lists.is_popular.tolist() == [[False, True, True], [True] * 3, [True] * 3]


@pytest.mark.parametrize("shape", [(1, 4), (2, 5), (2, 3), (4,)])
def test_scores_of_the_wrong_shape_are_refused(shape):
    rows = rows_of([[3], [0]], 4)
    with pytest.raises(SiftrecError, match=r"users × items: here \(2, 4\)"):
        top_k(Network(Tabled(lambda _: torch.zeros(shape), rows)), rows, 2)
