"""Each model's fast path against its formula, written out densely."""

import numpy as np
import pytest
import torch

from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Interactions
from siftrec.learned.model import Learned
from siftrec.models import ease
from siftrec.models.registry import MODELS
from siftrec.testing import planted

from helpers import dense_scores, recipe, rows_of, solved, spec, trained

TRAIN = planted().under("strict").train
CLICKS = TRAIN.matrix.toarray().astype(float)
USERS = torch.arange(TRAIN.n_users)


def all_scores(model):
    with torch.no_grad():
        return model.eval().ranker()(USERS)


@pytest.mark.parametrize("name", ["gmf", "neumf", "cdae", "lightgcn", "bpr"])
def test_ranking_agrees_with_forward(name):
    model = trained((name, {"learning_rate": 0.01})).model
    pairs = torch.cartesian_prod(USERS, torch.arange(TRAIN.n_items)).T.contiguous()
    assert isinstance(model, Learned)
    gaps = model(*pairs).view(len(USERS), -1) - all_scores(model)
    assert torch.allclose(gaps, gaps[0, 0], atol=1e-5)  # A constant cannot change a list.
    assert all_scores(model).std() > 1e-3


@pytest.mark.parametrize("name", ["gmf", "cdae", "lightgcn", "bpr"])
def test_the_arrays_score_as_the_network_does(name):
    model = trained((name, {"learning_rate": 0.01})).model
    scorer = model.as_scorer()
    assert not hasattr(scorer, "model")
    np.testing.assert_allclose(dense_scores(scorer, TRAIN), all_scores(model), atol=1e-5)


def test_als_ends_where_each_side_is_the_others_least_squares_solution():
    scorer = solved(("als", {"dim": 20, "confidence": 5, "l2": 8, "damping": 0, "iterations": 100}))
    for found, fixed, clicks in ((*scorer.vectors, CLICKS), (*scorer.vectors[::-1], CLICKS.T)):
        grams = np.einsum("rc,ci,cj->rij", 1 + 5 * clicks, fixed, fixed) + 8 * np.eye(20)
        expected = np.linalg.solve(grams, (5 * clicks @ fixed)[..., None])[..., 0]
        np.testing.assert_allclose(found, expected, atol=2e-3)
    assert np.abs(scorer.users).mean() > 0.05


@pytest.mark.parametrize("name", ["ease", "itemknn", "svd", "als"])
def test_threads_change_the_scores_only_by_rounding(name, monkeypatch):
    monkeypatch.setattr(ease, "BLOCK", 16)
    one, three = (dense_scores(solved(name, threads=threads), TRAIN) for threads in (1, 3))
    np.testing.assert_allclose(three, one, atol=1e-3 * one.max())


def test_tiles_cover_a_catalogue_wider_than_one():
    model = spec(MODELS, "neumf").build(rows_of([[0], [1]], 5000))
    users, items = torch.tensor([0, 1, 1]), torch.tensor([4999, 2048, 0])
    with torch.no_grad():
        assert torch.allclose(model.ranker()(torch.arange(2))[users, items], model(users, items))


@pytest.mark.parametrize("n_pairs", [3, 500])  # A few pairs take the last layer by themselves.
def test_lightgcn_and_its_gradient(n_pairs):
    model = spec(MODELS, "lightgcn").build(TRAIN)
    edges = CLICKS / np.sqrt(np.outer(CLICKS.sum(1), CLICKS.sum(0)))
    graph = np.block([[np.zeros((160, 160)), edges], [edges.T, np.zeros((120, 120))]])
    smoothing = sum(np.linalg.matrix_power(graph, power) for power in range(4)) / 4
    final = torch.from_numpy(smoothing).float() @ model.nodes
    users, items = torch.arange(n_pairs) % 160, torch.arange(n_pairs) * 7 % 120
    ours, expected = model(users, items), (final[users] * final[160 + items]).sum(1)
    assert torch.allclose(ours, expected, atol=1e-6)
    gradients = [torch.autograd.grad(scores.sum(), model.nodes)[0] for scores in (ours, expected)]
    assert torch.allclose(*gradients, atol=1e-6)


def test_lightgcn_keeps_no_stale_scores():
    model = trained("lightgcn").model
    first, weights = all_scores(model), {k: v.clone() for k, v in model.state_dict().items()}
    model.load_state_dict(trained("lightgcn", epochs=6).model.state_dict())
    assert not torch.equal(all_scores(model), first)
    model.load_state_dict(weights)
    assert torch.equal(all_scores(model), first)


def test_cdae_is_corrupted_only_while_training():
    model = trained("cdae").model
    hidden = torch.from_numpy(CLICKS).float() @ model.encoder + model.hidden_bias + model.users()
    expected = hidden.relu() @ model.decoder.T + model.item_bias
    assert torch.allclose(all_scores(model), expected, atol=1e-5)
    assert not torch.allclose(
        model.train()(USERS, USERS % 120), expected[USERS, USERS % 120], 0, 1e-3
    )


def test_ease(monkeypatch):
    monkeypatch.setattr(ease, "BLOCK", 50)
    inverse = np.linalg.inv(CLICKS.T @ CLICKS + 30 * np.eye(120))
    expected = CLICKS @ (np.eye(120) - inverse / inverse.diagonal())
    np.testing.assert_allclose(
        dense_scores(solved(("ease", {"l2": 30})), TRAIN), expected, atol=1e-5
    )


def test_itemknn():
    norms = np.sqrt(CLICKS.sum(0), dtype=np.float32)
    similar = (CLICKS.T @ CLICKS).astype(np.float32) / (np.outer(norms, norms) + 10)
    np.fill_diagonal(similar, 0)
    np.put_along_axis(similar, np.argsort(-similar, 1, kind="stable")[:, 8:], 0, 1)
    scorer = solved(("itemknn", {"neighbours": 8}))
    np.testing.assert_allclose(dense_scores(scorer, TRAIN), CLICKS @ similar, atol=1e-5)


def test_recent_prefers_a_new_item_to_one_that_was_popular():
    rows = rows_of([[0], [0], [0], [1]], 2, times=np.array([1.0, 2, 3, 4]))
    model = solved(("recent", {"half_life": 0.25}), rows)
    assert model.counts.tolist() == [1 / 8 + 1 / 4 + 1 / 2, 1]
    assert solved("popularity", rows).counts.tolist() == [3, 1]


def test_ease_on_a_huge_catalogue_is_refused_with_its_estimate():
    with pytest.raises(SiftrecError, match=r"2,000,000 items needs about 16,0\d\d\.\d GB"):
        recipe("ease").check(Interactions(np.zeros(1, int), np.zeros(1, int), 1, 2_000_000))
