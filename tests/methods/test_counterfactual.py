from functools import cache

import numpy as np
import pytest
import torch

from siftrec.evaluation.validation import Validation
from siftrec.learned.aspects import Entries
from siftrec.learned.changes import Problem, margins_with
from siftrec.learned.methods.counterfactual import most_attended
from siftrec.learned.models.cf2 import CF2P
from siftrec.models.options import TrainingOptions
from siftrec.testing import planted

from helpers import method_on, recipe, rows_of, same_weights, train, trained

TRAIN = planted().under("strict").train
QUICK = {"batch_size": 256}


def linear(bound=1e3):
    generator = torch.Generator().manual_seed(0)
    slopes = 0.3 * torch.randn(40, 6, generator=generator)
    start, high = 3 * torch.rand(40, generator=generator), torch.full((40, 6), bound)
    problem = Problem(
        lambda rows, change: start[rows] + (slopes[rows] * change).sum(1), -high, high
    )
    return problem, start, slopes


@pytest.mark.parametrize(("log_sigmoid", "sign"), [(False, 1), (True, -1)])
def test_a_linear_scorer_has_the_closed_form(log_sigmoid, sign):
    problem, _, slopes = linear()
    changes, margins = problem.solve(-np.inf, alpha=7, log_sigmoid=log_sigmoid)
    assert torch.allclose(changes, -7 / 2 * (sign * margins).sigmoid()[:, None] * slopes, atol=1e-4)


def test_a_row_stops_at_the_target_with_the_shortest_change():
    problem, start, slopes = linear()
    changes, margins = problem.solve(-0.2, alpha=1e4)
    assert margins.numpy() == pytest.approx(-0.21, abs=1e-3)
    assert torch.allclose(changes.norm(dim=1), (start - margins) / slopes.norm(dim=1), atol=1e-3)


def test_the_l1_term_and_the_bounds_give_the_optimum_with_exact_zeros():
    problem, _, slopes = linear(bound=0.8)
    changes, margins = problem.solve(-np.inf, alpha=10, l1=1)
    pull = -10 * margins.sigmoid()[:, None] * slopes
    assert torch.allclose(
        changes, torch.nn.functional.softshrink(pull, 1).div(2).clamp(-0.8, 0.8), atol=1e-3
    )
    assert 0.1 < (changes == 0).float().mean() < 0.9
    assert (changes.abs() == 0.8).any()


@cache
def scorer(name):
    return trained((name, QUICK | {"branch_dropout": 0}), epochs=4).model


def generated(name, method, **options):
    built = method_on(TRAIN, scorer(name), (method, {"draws": 0.5} | options))
    kept = built.generate(built.draw())
    return kept, *kept.take(np.arange(len(kept)))


@pytest.mark.parametrize("method", ["cf-hard", "cf-soft"])
@pytest.mark.parametrize("name", ["cf2-p", "cf2-h", "cf2-at"])
def test_every_kept_triple_meets_kappa_when_scored_again(name, method):
    kept, triples, changes = generated(name, method, kappa=-0.3)
    model = scorer(name)
    attention = model.attention(triples.users, triples.rows)
    changed = attention.dense() + changes
    assert len(kept) > 0.05 * kept.tried
    assert (margins_with(model, triples, attention) > -0.3).all()
    assert (margins_with(model, triples, Entries.of(changed)) <= -0.3 + 1e-5).all()
    assert not triples.labels.any()
    assert changed.min() >= 0
    assert changed.max() <= 5 + 1e-6


@pytest.mark.parametrize("method", ["cf-hard", "cf-rand"])
def test_nothing_changes_outside_the_mask(method):
    _, triples, changes = generated("cf2-p", method, mask=4)
    attention = scorer("cf2-p").attention(triples.users, triples.rows).dense()
    fourth = attention.sort(descending=True).values[:, 3:4]
    assert changes.any()
    assert (changes.count_nonzero(1) <= 4).all()
    assert not changes[attention < fourth].any()


def test_without_constraints_hard_and_soft_are_one():
    hard, soft = (generated("cf2-p", m, constrained=False)[2] for m in ("cf-hard", "cf-soft"))
    assert torch.equal(hard, soft)
    assert (generated("cf2-p", "cf-soft")[2] == 0).float().mean() > (soft == 0).float().mean()


def test_a_mask_is_padded_with_the_commonest_aspects():
    assert most_attended(torch.tensor([[0, 0, 0, 3.0, 0]]), 3).tolist() == [[1, 1, 0, 1, 0]]


@pytest.mark.parametrize("method", ["cf-hard", "cf-soft", "cf-rand"])
def test_results_do_not_depend_on_how_many_are_solved_at_once(method):
    (_, few, small), (_, all_, large) = (
        generated("cf2-at", method, at_once=n) for n in (301, 4096)
    )
    assert torch.equal(few.rows, all_.rows)
    assert torch.allclose(small, large, atol=1e-3)


def test_random_changes_are_labelled_by_the_scorer():
    _, triples, changes = generated("cf2-p", "cf-rand")
    attention = scorer("cf2-p").attention(triples.users, triples.rows).dense()
    margins = margins_with(scorer("cf2-p"), triples, Entries.of(attention + changes))
    assert (margins.abs() >= 0.2 - 1e-5).all()
    assert torch.equal(triples.labels, (margins > 0).float())
    assert 0 < triples.labels.mean() < 1


def test_triples_that_need_no_change_are_counted_and_kept_only_on_request():
    (usual, *_), (more, _, changes) = (
        generated("cf2-p", "cf-hard", keep_unchanged=keep) for keep in (False, True)
    )
    assert len(more) - len(usual) == usual.unchanged == (~changes.any(1)).sum() > 0


@pytest.mark.parametrize(("sampling", "share"), [("inverse", 0.8), ("uniform", 0.5), ("none", 0.2)])
def test_users_are_drawn_as_asked(sampling, share):
    rows = rows_of([[0], [0, 1, 2, 3]], 6, mentions=TRAIN.mentions[:5])
    triples = method_on(rows, "cf2-p", ("cf-hard", {"sampling": sampling, "draws": 1000})).draw()
    assert (triples.users == 0).float().mean() == pytest.approx(share, abs=0.02)
    assert not rows.matrix.toarray()[triples.users, triples.negatives].any()


@pytest.mark.parametrize("sampling", ["inverse", "none"])
def test_a_user_who_has_every_item_takes_up_no_draw(sampling):
    rows = rows_of([[0, 1, 2], [0, 1]], 3, mentions=TRAIN.mentions[:5])
    triples = method_on(rows, "cf2-p", ("cf-hard", {"sampling": sampling, "draws": 10})).draw()
    assert triples.users.tolist() == [1] * 50


def test_a_scorers_dropout_is_off_while_triples_are_generated():
    class Dropping(CF2P):
        def score_with(self, *given):
            return torch.nn.functional.dropout(super().score_with(*given), 0.5, self.training)

    changes = []
    for cls in (CF2P, Dropping):
        method = method_on(TRAIN, (cls, QUICK), "cf-hard")
        method.model.load_state_dict(scorer("cf2-p").state_dict())
        method.begin(method.run.phase)
        assert method.model.training
        changes.append(method.generated.changes.toarray())
    assert changes[0].any()
    assert np.array_equal(*changes)


def test_with_nothing_accepted_a_method_is_its_control():
    control = trained(("cf2-p", QUICK), "cf-none")
    idle, busy = (trained(("cf2-p", QUICK), ("cf-hard", {"kappa": k})) for k in (-1e6, -0.2))
    assert idle.method.findings()["counterfactuals"]["accepted"] == 0
    assert same_weights(idle.model, control.model)
    assert not same_weights(busy.model, control.model, 1e-4)
    assert busy.method.run.step == control.method.run.step


@pytest.mark.parametrize(("credit", "moves_ids"), [("change", False), ("all", True)])
def test_a_generated_triple_trains_the_ids_only_as_in_the_paper(credit, moves_ids):
    method = method_on(TRAIN, "cf2-p", ("cf-hard", {"credit": credit}))
    method.generated, model = generated("cf2-p", "cf-hard")[0], method.model
    batch = next(method.batches()).take(torch.tensor([0]))
    (slopes,) = torch.autograd.grad(method.loss(batch), model.users.weight)
    assert (slopes.abs().amax(1) > 1e-9).sum().gt(1) == moves_ids


def test_a_fit_can_repeat_the_phases_that_validation_chose():
    both, validation = recipe("cf2-p", "cf-none"), Validation.of(planted().under("strict"))
    first = train(both, TRAIN, TrainingOptions(epochs=4), validation=validation)
    assert first.chosen_by("ndcg").epoch > 4
    again = train(both, TRAIN, TrainingOptions(), lengths=first.selection.chosen["ndcg"].lengths)
    assert same_weights(first.model, again.model)
    only_base = train(both, TRAIN, TrainingOptions(), lengths=[3])
    assert same_weights(only_base.model, trained("cf2-p").model)
