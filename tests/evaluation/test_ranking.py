import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from siftrec.common.errors import SiftrecError
from siftrec.scoring import ranking
from siftrec.scoring.best import LONG_LIST
from siftrec.scoring.ranking import top_k, top_k_or_popular

from helpers import rows_of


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


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@given(problems())
def test_lists_equal_a_stable_sort_without_the_seen_items(device, problem):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    scores, seen, k = problem
    table = torch.from_numpy(scores).to(device)
    lists = top_k(lambda users: table[users], np.arange(6), rows_of(seen, scores.shape[1]), k)
    assert lists.items.tolist() == by_sorting(scores, seen, k)


def test_tied_scores_give_the_same_lists_in_blocks_of_any_size(monkeypatch):
    scores = torch.from_numpy(np.random.default_rng(0).integers(3, size=(20, 50))).float()
    seen = rows_of([[user] for user in range(20)], 50)
    whole = top_k(scores.__getitem__, np.arange(20), seen, 10).items
    monkeypatch.setattr(ranking, "CPU_BLOCK", 1)
    for size in (1, 7):
        monkeypatch.setattr(ranking, "FEWEST_USERS", size)
        assert np.array_equal(top_k(scores.__getitem__, np.arange(20), seen, 10).items, whole)


def test_scores_that_keep_rising_keep_raising_the_floor():
    scores, seen = np.arange(3000, dtype=np.float32)[None] // 2, [{5, 2998}]
    lists = top_k(lambda _: torch.from_numpy(scores), np.arange(1), rows_of(seen, 3000), 3)
    assert lists.items.tolist() == [[2999, 2996, 2997]]


def test_a_user_without_training_rows_gets_popular_items():
    train = rows_of([[2], [1, 2], []], 4)
    scores = torch.tensor([[0.0, 1, 2, 3]] * 3)
    lists = top_k_or_popular(scores.__getitem__, np.array([0, 2, 3]), train.resized(4, 4), 2, train)
    assert lists.items.tolist() == [[3, 1], [2, 1], [2, 1]]


@pytest.mark.parametrize("shape", [(1, 4), (2, 5), (2, 3), (4,)])
def test_scores_of_the_wrong_shape_are_refused(shape):
    with pytest.raises(SiftrecError, match=r"users × items: here \(2, 4\)"):
        top_k(lambda _: torch.zeros(shape), np.arange(2), rows_of([[3], [0]], 4), 2)
