import tracemalloc

import numpy as np
import pytest
import torch

from siftrec.data.mentions import Mention, cells
from siftrec.learned.aspects import Entries
from siftrec.models.registry import MODELS
from siftrec.testing import check_contract, planted

from helpers import CF2_MODELS, recipe, rows_of, spec

TRAIN = planted().under("strict").train
UNSEEN = torch.from_numpy(TRAIN.matrix.toarray() == 0).nonzero().T.contiguous()


def random_model(name, **options):
    torch.manual_seed(0)
    model = spec(MODELS, (name, options)).build(TRAIN).eval().requires_grad_(False)
    for weight in model.parameters():
        weight.normal_(0, 0.5)
    return model


def merged(merge, a, b):
    kind = type(merge).__name__
    if kind == "Attentive":
        weights = (merge.sharpness[0] * a + merge.sharpness[1] * b).softmax(1)
        return (a.shape[1] * weights * a * b) @ merge.mix * merge.gain
    x, y = a @ merge.for_users * merge.gain, b @ merge.for_items * merge.gain
    return x * y if kind == "Product" else x + y


@pytest.mark.parametrize("options", [{}, {"ids": False}, {"impute": True}])
@pytest.mark.parametrize("name", CF2_MODELS)
def test_pairs_and_rankings_follow_the_formula(name, options):
    model, (users, items) = random_model(name, **options), UNSEEN
    a, b = (
        torch.from_numpy(side.matrix.toarray())[owners]
        for side, owners in ((model.aspects.attention, users), (model.aspects.quality, items))
    )
    a, b = ((x - 2.5) / 2.5 if model.config.impute else x / 5 for x in (a, b))
    m = torch.cat([merged(merge, a, b) for merge in model.merges], 1)
    expected = m.sum(1) + (m @ model.first + model.shift).relu() @ model.last
    if model.config.ids:
        expected += (model.users()[users] * model.items()[items]).sum(1)
    ranked = model.ranker()(torch.arange(TRAIN.n_users))[users, items]
    assert torch.allclose(model(users, items), expected, atol=1e-4)
    assert torch.allclose(ranked, expected, atol=1e-4)


def test_a_training_pair_is_scored_without_its_own_review():
    model, rows = random_model("cf2-at"), torch.arange(len(TRAIN))
    users, items = torch.from_numpy(TRAIN.users), torch.from_numpy(TRAIN.items)
    rivals = torch.tensor([UNSEEN[1][UNSEEN[0] == user][0] for user in users])
    attention = model.attention(users, rows)
    own = model.score_with(users, attention, items, model.quality(items, rows))[0]
    leaked = model.score_with(users, model.attention(users), items, model.quality(items))[0]
    other = model.score_with(users, attention, rivals, model.quality(rivals))[0]
    assert torch.allclose(model(users, items), own)
    assert torch.allclose(model.margins(users, items, rivals), own - other, atol=1e-5)
    assert not torch.allclose(own, leaked, atol=0.01)


def test_while_training_a_negative_lacks_one_of_the_users_reviews_too():
    model, (users, items) = random_model("cf2-p").train(), UNSEEN
    rows = model.one_row_each(users, items, model.own_rows(users, items))
    assert (TRAIN.users[rows] == users.numpy()).all()


def test_dropout_leaves_out_its_share_of_cells():
    model, items = random_model("cf2-p"), torch.arange(TRAIN.n_items).repeat(50)
    every, some = model.quality(items), model.quality(items, drop=0.25)
    assert len(some.values) / len(every.values) == pytest.approx(0.75, abs=0.01)
    assert np.array_equal(Entries.at(every, some.rows, some.columns), some.values)


def test_the_memory_estimate_covers_imputed_matrices():
    mentions = cells((Mention(f"aspect {n % 500}", "good", 1.0),) for n in range(2000))
    rows = rows_of([[n] for n in range(2000)], 2000, mentions=mentions)
    imputing = recipe(("cf2-p", {"impute": True}))
    tracemalloc.start()
    imputing.model.build(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert imputing.memory(rows) == pytest.approx(peak, rel=0.4)


@pytest.mark.parametrize("name", ["cf2-p", "cf2-at"])
def test_aspects_alone_find_the_groups(name):
    check_contract(name, settings={f"{name}.ids": False})
