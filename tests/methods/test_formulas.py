"""Each method on values worked out by hand, and the settings at which it becomes another."""

from math import exp, log

import numpy as np
import pytest
import torch
from torch import nn

from siftrec.common.errors import SiftrecError
from siftrec.learned.batches import Batch
from siftrec.learned.losses import sample_losses
from siftrec.learned.methods import bod
from siftrec.learned.methods.pld import _candidate_rows
from siftrec.learned.methods.sgdl import clean_share, ranked_high
from siftrec.learned.model import Learned
from siftrec.testing import planted

from helpers import method_on, rows_of, same_weights, trained

ONE_USER = rows_of([[0, 1, 2, 3]], 8)


class Fixed(Learned):
    """Gives each item the logit that it was made with."""

    def __init__(self, train, scores, **config):
        super().__init__(Learned.Config(**config), train)
        self.scores = nn.Parameter(torch.tensor(scores, dtype=torch.float32))

    def forward(self, users, items):
        return self.scores[items]


def costing(positives, negatives=()):
    """The logits at which positives, and then negatives, have these losses."""
    return [-log(exp(x) - 1) for x in positives] + [log(exp(x) - 1) for x in negatives]


def logit(probability):
    return log(probability / (1 - probability))


def labelled(n_positives, n_negatives):
    """Of user 0, with the first items as the positives."""
    items = np.arange(n_positives + n_negatives)
    return Batch.of(items * 0, items, np.where(items < n_positives, items, -1))


def test_rce_weights_by_the_labels_probability_and_holds_the_weight_constant():
    model = Fixed(ONE_USER, [logit(0.25), logit(0.36)])
    loss = method_on(ONE_USER, model, ("rce", {"exponent": 0.5})).loss(labelled(1, 1))
    assert loss.item() == pytest.approx((0.5 * -log(0.25) + 0.8 * -log(0.64)) / 2)
    loss.backward()
    assert model.scores.grad.tolist() == pytest.approx([0.5 * -0.75 / 2, 0.8 * 0.36 / 2])


@pytest.mark.parametrize(
    ("step", "drop_rate", "expected"),
    [(0, 0.25, 12.6 / 8), (5, 0.25, 9.6 / 7), (99, 0.25, 7.6 / 6), (99, 0.9, 7.3 / 4)],
)
def test_tce_drops_ever_more_positives_and_never_a_negative(step, drop_rate, expected):
    model = Fixed(ONE_USER, costing([0.1, 3, 0.2, 2], [7, 0.1, 0.1, 0.1]))
    method = method_on(ONE_USER, model, ("tce", {"drop_rate": drop_rate, "ramp_steps": 11}))
    method.run.step = step
    assert method.loss(labelled(4, 4)).item() == pytest.approx(expected)


def test_tces_default_ramp_ends_with_the_warmup():
    method = method_on(ONE_USER, Fixed(ONE_USER, [0], batch_size=2), "tce", planned_epochs=10)
    method.run.step = 2 * 4 - 1
    assert method.rate == method.config.drop_rate


def dcf(losses, **options):
    options = {"drop_rate": 0.25, "ramp_steps": 1, "variance": 0, "relabel": 0} | options
    method = method_on(ONE_USER, Fixed(ONE_USER, costing(losses, [0.1] * 4)), ("dcf", options))
    method.run.step = 1
    return method


def test_dcf_flips_the_worst_positive_and_drops_the_next():
    method = dcf([0.1, 3, 0.2, 2], relabel=0.5)
    flipped = -log(1 - exp(-3))
    assert method.loss(labelled(4, 4)).item() == pytest.approx((0.3 + flipped + 0.4) / 7)
    assert method.times_kept.tolist() == [1, 0, 1, 0]
    assert method.recent[1, 0].item() == pytest.approx(log(1 + 3 + 4.5))


def test_dcf_judges_a_row_by_its_own_history():
    method = dcf([0.1, 3, 0.2, 2], drop_rate=0.125)
    method.loss(labelled(4, 4))
    method.run.epoch, method.run.model.scores.data[:4] = (
        1,
        torch.tensor(costing([1, 0.5, 0.2, 0.3])),
    )
    loss = method.loss(labelled(4, 4).take(torch.arange(7, -1, -1)))
    assert loss.item() == pytest.approx((1 + 0.2 + 0.3 + 0.4) / 7)


def test_dcfs_bound_is_largest_for_a_row_that_was_seldom_kept():
    method = dcf([1] * 4, variance=0.9)
    method.run.epoch, method.times_kept[1] = 1, 1
    bound = 0.8 * (2 + 0.8 * log(4) / 4)
    assert method.score(torch.arange(2)).tolist() == pytest.approx([-bound / 1.2, -bound / 2.2])


def test_udt_weights_users_by_rank_and_their_rows_by_softmax():
    rows = rows_of([[0, 1], [], [2]], 5)
    options = {"easy_temperature": 0.5, "easy_weight": 0.5, "hard_weight": 0.1}
    method = method_on(rows, Fixed(rows, costing([0.2, 0.7, 2], [0.3, 1])), ("udt", options))
    batch = Batch.of(np.array([0, 0, 2, 0, 2]), np.arange(5), np.array([0, 1, 2, -1, -1]))
    method.run.epoch = 1
    assert method.loss(batch).item() == pytest.approx(4.2 / 5)
    method.end_epoch()
    method.run.epoch = 2
    expected = 0.7311 * 0.2 + 0.2689 * 0.7 + 0.1 * 2 + 0.5 * 0.3 + 0.1 * 1
    assert method.loss(batch).item() == pytest.approx(expected / 5, abs=1e-5)


def test_udt_on_whole_users_takes_the_softmax_of_this_steps_losses():
    model = Fixed(ONE_USER, costing([0.2, 0.7], [0.3]))
    model.unit = "users"
    method = method_on(ONE_USER, model, "udt")
    method.run.epoch, method.temperatures[0], method.user_weights[0] = 2, 0.5, 0.5
    expected = 0.5 * (1.5 * (0.7311 * 0.2 + 0.2689 * 0.7) + 0.3)
    assert method.loss(labelled(2, 1)).item() == pytest.approx(expected / 3, abs=1e-5)


def divergence(a, b):
    return a * log(a / b) + (1 - a) * log((1 - a) / (1 - b))


@pytest.mark.parametrize(
    ("step", "click", "negative"),
    [
        (0, -0.2 * log(0.1), -0.7 * log(0.9) + 2 * 0.3),
        (1, -0.8 * log(0.6) + 3 * 0.2, -0.3 * log(0.4)),
    ],
)
def test_deca(step, click, negative):
    options = {"negative_cost": 2, "positive_cost": 3, "direction": 0.25}
    method = method_on(
        ONE_USER, Fixed(ONE_USER, [logit(0.8), logit(0.3), logit(0.3)]), ("deca", options)
    )
    method.second = Fixed(ONE_USER, [logit(0.5)] * 3)
    method.click_if_disliked = Fixed(ONE_USER, [logit(0.1)] * 3)
    method.click_if_liked = Fixed(ONE_USER, [logit(0.6)] * 3)
    method.run.step = step
    disagreement = sum(0.25 * divergence(0.5, f) + 0.75 * divergence(f, 0.5) for f in (0.8, 0.3))
    expected = click + negative + disagreement
    assert method.loss(labelled(1, 2)).item() == pytest.approx(expected, abs=2e-4)


def test_decas_idle_click_model_does_not_move():
    method = method_on(ONE_USER, "gmf", "deca")
    method.begin(method.run.phase)
    weights = []
    for method.run.step in range(2):
        method.step(labelled(4, 4))
        method.optimisers[1].flush()
        weights.append(
            [m.items().clone() for m in (method.click_if_disliked, method.click_if_liked)]
        )
    assert [torch.equal(*pair) for pair in zip(*weights, strict=True)] == [True, False]


def test_decap_asks_its_frozen_copy_about_each_batch():
    method = method_on(planted().train, ("gmf", {"batch_size": 700}), "decap")
    assert not same_weights(method.second, method.run.model)
    method.second.items.weight.data *= 1000
    before = method.second.items().clone()
    method.begin(method.run.phase)
    for batch in method.batches():
        expected = method.second(batch.users, batch.items).sigmoid()
        assert torch.allclose(method.second_opinion(batch), expected)
        method.step(batch)
    assert torch.equal(method.second.items(), before)


@pytest.mark.parametrize(("step", "expected"), [(0, 0.5), (10**6, 0.7311)])
def test_pld_picks_by_softmax_once_warmed_up(step, expected):
    rows = rows_of([[0, 1]] * 3000, 3)
    model = Fixed(rows, costing([0.2, 0.7], [1]), negatives=3, batch_size=10**5)
    method = method_on(rows, model, ("pld", {"candidates": 2, "temperature": 0.5}))
    method.run.step = step
    (batch,) = method.batches()
    assert (batch.items[batch.labels == 1] == 0).float().mean() == pytest.approx(expected, abs=0.02)
    assert batch.items[batch.labels == 0].tolist() == [2] * 3 * 6000


def test_pld_draws_users_evenly_and_repeats_a_row_only_when_it_must():
    rows = rows_of([[0], range(9)], 10)
    method = method_on(rows, Fixed(rows, [0] * 10, negatives=500, loss="pairwise"), "pld")
    assert Batch.concatenate(list(method.batches())).users.float().mean() == pytest.approx(
        0.5, abs=0.03
    )
    drawn = _candidate_rows(
        np.arange(100) % 2, rows.offsets, np.random.default_rng(0).random((100, 5))
    )
    assert [len(set(row)) for row in drawn] == [1, 5] * 50


def test_bods_losses():
    vectors = torch.tensor([[2.0, 0]]), torch.tensor([[3.0, 4]]), torch.tensor([[1.0, 1]])
    ranking, alignment = bod.ranking_and_alignment(vectors, torch.tensor([[0.5], [0.25]]))
    assert ranking.item() == pytest.approx(log(1 + exp(0.25 * 2 - 0.5 * 6)))
    assert alignment.item() == pytest.approx(0.5 * (0.4**2 + 0.8**2))
    spread = bod.uniformity(torch.tensor([[2.0, 0], [0, 3], [-1, 0]]))
    assert spread.item() == pytest.approx(log((2 * exp(-4) + exp(-8)) / 3), abs=1e-4)
    mismatch = bod.column_mismatch(
        torch.tensor([[1.0, 1], [0, 0]]), torch.tensor([[2.0, -3], [0, 4]])
    )
    assert mismatch.item() == pytest.approx(0 + 1.6, abs=1e-5)


def test_bods_outer_step_moves_only_the_weigher():
    method = method_on(planted().train, "bpr", "bod")
    method.begin(method.run.phase)
    before = method.run.model.items().clone(), method.weigher[0].weight.clone()
    method.end_epoch()
    assert torch.equal(method.run.model.items(), before[0])
    assert method.run.model.items().grad is None
    assert not torch.equal(method.weigher[0].weight, before[1])


def test_sgdl_marks_the_rows_in_the_top_half_and_needs_five_marks():
    method = method_on(ONE_USER, Fixed(ONE_USER, [3, -1, 2, -2, 0, 0, 0, 0]), "sgdl")
    assert ranked_high(method.run).tolist() == [True, False, True, False]
    method.marks[:5, 0], method.marks[6:, 1] = True, True
    assert method.memorised.tolist() == [True, False, False, False]


def test_sgdls_clean_share_is_that_of_the_low_losses():
    rows = rows_of([range(10)], 11)
    method = method_on(
        rows, Fixed(rows, [3, 3.1, 3.2, 3.3, 3.4, 3.5, 3.6, -3, -3.1, -3.2, 0]), "sgdl"
    )
    assert clean_share(method.run) == pytest.approx(0.7, abs=0.01)


def test_sgdls_virtual_step_and_what_it_teaches():
    model = Fixed(ONE_USER, [1, -1, 0, 0], learning_rate=0.5)
    method = method_on(ONE_USER, model, ("sgdl", {"weigher_rate": 0.01}))
    method.marks[:] = True
    method.begin(method.run.phase)
    # The second triple says the opposite of the first, which is the memorised one.
    batch = Batch.of(*map(np.array, ([0, 0], [0, 1], [0, 1], [1, 0])))
    losses = sample_losses(model, batch)
    easy, hard = method.weights(losses).tolist()
    pull = 0.5 * (easy / (1 + exp(2)) - hard / (1 + exp(-2))) / 2
    assert method.virtual_step(losses)["scores"].tolist() == pytest.approx(
        [1 + pull, -1 - pull, 0, 0]
    )
    for _ in range(30):
        method.guide(losses, batch.take(torch.tensor([0])))
    assert method.weights(losses)[1] < min(hard, method.weights(losses)[0])


def test_sgdls_scheduler_learns():
    model = "gmf", {"loss": "pairwise", "batch_size": 16, "learning_rate": 0.05}
    rows = rows_of([[0, 1, 2], [1, 2, 3], [4, 5]], 9)
    runs = [trained(model, ("sgdl", {"scheduler": on}), rows, epochs=6) for on in (False, True)]
    assert not same_weights(runs[0].method.scheduler, runs[1].method.scheduler)


def test_sgdl_says_when_it_has_memorised_nothing():
    with pytest.raises(SiftrecError, match="at least 5 epochs"):
        trained("bpr", "sgdl", epochs=2)


@pytest.mark.parametrize(
    ("name", "weights"),
    [("clean-only", [0, 2, 2, 0]), ("weighted", [1 / 3, 4 / 3, 4 / 3, 1])],
)
def test_the_references_weight_positives_by_their_labels(name, weights):
    signal = np.array([1, 5, 5, np.nan], np.float32)
    rows = rows_of([range(4)], 8, signal=signal, clean=signal > 2)
    method = method_on(rows, Fixed(rows, costing([1, 2, 3, 4], [5])), name)
    expected = (np.dot(weights, [1, 2, 3, 4]) + 5) / 5
    assert method.loss(labelled(4, 1)).item() == pytest.approx(expected)


@pytest.mark.parametrize("model", ["gmf", "cdae", "bpr"])
@pytest.mark.parametrize(
    ("method", "simpler"),
    [
        (("tce", {"drop_rate": 0}), "erm"),
        (("rce", {"exponent": 0}), "erm"),
        (("weighted", {"power": 0}), "erm"),
        (("dcf", {"window": 1, "variance": 0, "relabel": 0}), "tce"),
    ],
)
def test_a_method_without_its_idea_is_a_simpler_one(model, method, simpler):
    model = model, {"learning_rate": 0.01}
    weights = trained(model, simpler).model
    assert same_weights(trained(model, method).model, weights, tolerance=1e-5)
    assert not same_weights(trained(model, method[0]).model, weights, tolerance=1e-5)


def test_uniformity_has_the_gradient_of_its_formula():
    vectors = torch.randn(7, 4, generator=torch.Generator().manual_seed(0), requires_grad=True)
    distances = torch.pdist(torch.nn.functional.normalize(vectors))
    values = bod.uniformity(vectors), (-2 * distances.square()).exp().mean().log()
    torch.testing.assert_close(*(torch.autograd.grad(value, vectors) for value in values))
