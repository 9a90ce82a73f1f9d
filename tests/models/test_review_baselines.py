"""EFM, A2CF and MPCN against their formulas, written out densely."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from siftrec.common.errors import SiftrecError
from siftrec.data.mentions import cells
from siftrec.learned.aspects import sample_cells
from siftrec.learned.batches import Batch
from siftrec.learned.losses import sample_losses
from siftrec.models.registry import MODELS
from siftrec.reviews.matrices import Aspects
from siftrec.reviews.words import numbered_words
from siftrec.testing import planted

from helpers import method_on, recipe, rows_of, spec, trained

TRAIN = planted().under("strict").train
USERS, ITEMS = torch.arange(TRAIN.n_users), torch.arange(TRAIN.n_items)
UNSEEN = torch.from_numpy(TRAIN.matrix.toarray() == 0)


def shaken(model, rows=TRAIN, scale=0.3):
    """With weights at which no term is negligible."""
    torch.manual_seed(0)
    built = spec(MODELS, model).build(rows).eval()
    for weight in built.parameters():
        torch.nn.init.normal_(weight, 0, scale)
    return built


def dense_aspects(rows=TRAIN, names=None):
    aspects = Aspects.of(rows)
    order = [aspects.names.index(name) for name in names or aspects.names]
    sides = aspects.attention, aspects.quality
    return [torch.from_numpy(side.matrix.toarray()[:, order]) for side in sides]


def triples(n=5):
    rows = np.arange(n) * 97 % len(TRAIN)
    negatives = UNSEEN[TRAIN.users[rows]].int().argmax(1).numpy()
    return Batch.of(TRAIN.users[rows], TRAIN.items[rows], rows, negatives)


def efm_scores(users, items, aspects, count, share):
    explicit = aspects.shape[1]
    attention, quality = users[:, :explicit] @ aspects.T, items[:, :explicit] @ aspects.T
    is_top = attention >= attention.sort(1, descending=True).values[:, [count - 1]]
    return share * (attention * is_top) @ quality.T / (5 * count) + (1 - share) * users @ items.T


def test_cells_are_drawn_evenly_and_past_empty_rows():
    torch.manual_seed(0)
    matrix = np.array([[0, 0], [1, 2], [0, 0], [0, 3]], np.float32)
    rows, columns, values = sample_cells(csr_array(matrix), 3000, torch.device("cpu"))
    assert matrix[rows, columns].tolist() == values.tolist()
    assert values.long().bincount().tolist() == pytest.approx([0, 1000, 1000, 1000], rel=0.1)


@pytest.mark.parametrize(("count", "counted"), [(3, 3), (100, 20)])
def test_efm_trains_on_the_rating_and_ranks_by_its_formula(count, counted):
    model = shaken(("efm", {"top_aspects": count, "aspect_share": 0.85}))
    users, items, aspects = (t().abs() for t in (model.users, model.items, model.aspect_factors))
    ratings = (users[:120] * items).sum(1)
    assert torch.allclose(model(ITEMS, ITEMS), ratings + model.bias, atol=1e-5)
    expected = efm_scores(users, items, aspects, counted, 0.85)
    assert torch.allclose(model.ranker()(USERS), expected, atol=1e-4)


def test_efm_pays_for_its_errors_on_the_observed_cells():
    model, batch = shaken(("efm", {"aspect_loss": 2, "l2": 0.1})), triples(20_000)
    expected = 0.1 * batch.mean_square(model.users, model.items)
    for table, levels in zip((model.users, model.items), dense_aspects(), strict=True):
        errors = table()[:, :40].abs() @ model.aspect_factors().abs().T - levels
        expected = expected + 2 * errors[levels > 0].square().mean()
    assert torch.allclose(model.penalty(batch), expected, rtol=0.02)


def test_efm_on_ratings_takes_the_multiplicative_updates():
    options = {"explicit": 3, "hidden": 2, "attention_loss": 0.5, "quality_loss": 2, "l2": 0.1}
    rows = replace(TRAIN, signal=np.where(np.arange(len(TRAIN)) % 9, TRAIN.signal, np.nan))
    model = spec(MODELS, ("efm-ratings", options | {"iterations": 3})).build(rows)
    (u1, h1), (u2, h2) = (side.double().split([3, 2], 1) for side in (model.users, model.items))
    v, (a, b) = model.aspect_factors.double(), (side.double() for side in dense_aspects())
    r = torch.zeros(UNSEEN.shape).double()
    r[rows.users, rows.items] = torch.from_numpy(rows.signal).double().nan_to_num()

    def step(factor, wanted, found, *matrices):
        counts = sum((matrix > 0).sum(1, keepdim=True) for matrix in matrices)
        return factor * (wanted / (found + 0.1 * counts * factor + 1e-9)).sqrt()

    for _ in range(3):
        rr, aa, bb = (u1 @ u2.T + h1 @ h2.T) * (r > 0), u1 @ v.T * (a > 0), u2 @ v.T * (b > 0)
        u1, u2, h1, h2, v = (
            step(u1, r @ u2 + 0.5 * a @ v, rr @ u2 + 0.5 * aa @ v, r, a),
            step(u2, r.T @ u1 + 2 * b @ v, rr.T @ u1 + 2 * bb @ v, r.T, b),
            step(h1, r @ h2, rr @ h2, r),
            step(h2, r.T @ h1, rr.T @ h1, r.T),
            step(v, 0.5 * a.T @ u1 + 2 * b.T @ u2, 0.5 * aa.T @ u1 + 2 * bb.T @ u2, a.T, b.T),
        )
    model.solve()
    expected = torch.cat([u1, h1], 1), torch.cat([u2, h2], 1), v
    for ours, theirs in zip(model.state_dict().values(), expected, strict=True):
        assert torch.allclose(ours.double(), theirs, rtol=1e-4)
    scores = efm_scores(*expected, 15, 0.85).float()
    assert torch.allclose(model.ranker()(USERS), scores, rtol=1e-3)


def test_only_efm_on_ratings_is_marked_as_reading_labels():
    assert recipe("efm-ratings").reads_labels(TRAIN)
    assert not recipe("efm").reads_labels(TRAIN)


def a2cf_guesses(side, aspects):
    owners = side.vectors()[:, None].expand(-1, len(aspects), -1)
    joined = torch.cat([owners, aspects.expand(len(owners), -1, -1)], 2)
    hidden = joined + (joined @ side.layer.weight.T + side.layer.bias).relu()
    return 1 + 4 * (2 * hidden @ side.head).sigmoid()


def a2cf_scores(model, rows=TRAIN):
    sides, aspects = (model.users, model.items), model.aspect_vectors
    a, b = (
        observed.where(observed > 0, a2cf_guesses(side, aspects))
        for side, observed in zip(sides, dense_aspects(rows, model.aspects.names), strict=True)
    )
    attended = (a[:, None] * b / model.config.temperature).softmax(2) @ aspects
    joined = torch.cat([model.users.vectors()[:, None] * model.items.vectors(), attended], 2)
    return joined @ torch.cat([model.weights, model.aspect_weights]) + model.bias


@pytest.mark.parametrize("temperature", [2, 8, 100])
def test_a2cf_scores_and_ranks_by_its_formula(temperature):
    model = shaken(("a2cf", {"dim": 8, "temperature": temperature}), scale=0.5)
    expected, scores = a2cf_scores(model)[UNSEEN], model(*UNSEEN.nonzero().T.contiguous())
    assert torch.allclose(scores, expected, atol=1e-5)
    assert torch.allclose(model.ranker()(USERS)[UNSEEN] + model.bias, scores, atol=2e-3)


@pytest.mark.parametrize("training", [False, True])
def test_a2cf_scores_a_triple_as_if_its_review_had_not_been_written(training):
    model, batch = shaken(("a2cf", {"dim": 8}), scale=0.5).train(training), triples()
    scores = model(batch.users, batch.items)
    margins = model.margins(batch.users, batch.items, batch.negatives)
    for place, (user, item, row, _, negative) in enumerate(zip(*batch, strict=True)):
        expected = a2cf_scores(model, TRAIN.take(np.arange(len(TRAIN)) != int(row)))[user]
        assert torch.allclose(scores[place], expected[item], atol=1e-5)
        assert torch.allclose(margins[place], expected[item] - expected[negative], atol=1e-5)


def test_a2cf_pays_for_its_guesses_of_the_observed_cells():
    model = shaken(("a2cf", {"dim": 8, "aspect_loss": 2, "l2": 0}))
    expected = sum(
        2 * (a2cf_guesses(side, model.aspect_vectors) - levels)[levels > 0].square().mean()
        for side, levels in zip((model.users, model.items), dense_aspects(), strict=True)
    )
    assert torch.allclose(model.penalty(triples(80_000)), expected, rtol=0.02)


def test_a2cf_guesses_anew_for_each_epoch():
    method = method_on(TRAIN, ("a2cf", {"dim": 8, "batch_size": 1000}), "erm")
    method.begin(method.run.phase)
    side, aspects = method.run.model.users, method.run.model.aspect_vectors
    first = side.guesses(USERS, aspects)
    for batch in method.batches():
        assert torch.equal(side.guesses(USERS, aspects), first)
        method.step(batch)
    method.run.model.begin_epoch()
    assert not torch.allclose(side.guesses(USERS, aspects), first, atol=1e-3)
    assert torch.allclose(side.guesses(USERS, aspects), a2cf_guesses(side, aspects), atol=1e-5)


# User 3 and item 4 have no text, and user 2 and item 3 have one review.
REVIEWS = rows_of(
    [[0, 1, 2], [0, 1, 4], [3], [0]],
    5,
    texts=cells(["A b c", "d, e", "f a a g", "h b", "c i j k", "", "l m a", "?"]),
)
MPCN = ("mpcn", {"dim": 6, "pointers": 2, "dropout": 0})


def mpcn_score(
    model, of_user, of_item, pick=lambda maxima: torch.eye(len(maxima))[maxima.argmax()]
):
    """From each side's review numbers."""
    table = torch.cat([torch.zeros(1, 6), model.word_vectors])
    texts = [model.texts[side] for side in (of_user, of_item)]
    gated = [model.gate(table[side].sum(1)) for side in texts]
    reviews = [side[:, :6].sigmoid() * side[:, 6:].tanh() for side in gated]
    parts = [], []
    for pointer in model.pointers:
        left, right = (pointer.review_layer(side).relu() for side in reviews)
        affinity = left @ pointer.review_matrix @ right.T
        picks = pick(affinity.amax(1)), pick(affinity.amax(0))
        words = [
            torch.einsum("r,rwd->wd", one_hot, table[side])[side[one_hot.argmax()] > 0]
            for one_hot, side in zip(picks, texts, strict=True)
        ]
        left, right = (pointer.word_layer(side).relu() for side in words)
        affinity = left @ pointer.word_matrix @ right.T
        parts[0].append(affinity.mean(1).softmax(0) @ words[0])
        parts[1].append(affinity.mean(0).softmax(0) @ words[1])
    sides = [torch.cat([*part, side.sum(0)]) for part, side in zip(parts, reviews, strict=True)]
    both = model.merge(torch.stack(sides)).relu().flatten()
    pairwise = (model.factors @ model.factors.T * both.outer(both)).triu(1).sum()
    return model.linear(both[None])[0, 0] + pairwise


def test_words_are_numbered_by_frequency_and_then_spelling():
    numbers = numbered_words(["Zoo, café: zoo b", "", "b a-ha"], length=3, vocabulary=4)
    assert numbers.tolist() == [[1, 4, 1], [0, 0, 0], [3, 2, 0]]


@pytest.mark.parametrize(
    ("user", "item", "of_user", "of_item"),
    [(1, 2, [4, 5], [3]), (2, 0, [7], [1, 4]), (0, 3, [1, 2, 3], [7]), (0, 1, [1, 3], [5])],
)
def test_mpcn_scores_by_its_formula_without_the_pairs_own_review(user, item, of_user, of_item):
    model = shaken(MPCN, REVIEWS, scale=0.7)
    score = model(torch.tensor([user]), torch.tensor([item]))
    assert torch.allclose(score, mpcn_score(model, of_user, of_item), atol=1e-4)


def test_mpcn_passes_gradients_straight_through_its_picks(monkeypatch):
    def pick(logits, temperature=0.5, hard=True):
        soft = (logits / temperature).softmax(-1)
        return torch.eye(soft.shape[-1])[soft.argmax(-1)] + soft - soft.detach()

    monkeypatch.setattr("siftrec.learned.models.mpcn_layers.gumbel_softmax", pick)
    model = shaken(MPCN, REVIEWS, scale=0.7).train()
    ours = model.scores(torch.tensor([[1, 0, 2, 3]]), torch.tensor([[4, 7, 0]]))
    gradients = [
        torch.autograd.grad(score, list(model.parameters()))
        for score in (ours, mpcn_score(model, [1, 2, 3], [4, 7], pick))
    ]
    for (name, _), found, expected in zip(model.named_parameters(), *gradients, strict=True):
        assert torch.allclose(found, expected, rtol=1e-3, atol=1e-4), name
        assert found.any(), name


@pytest.mark.parametrize("rows", [REVIEWS, TRAIN.take(TRAIN.users < 30).resized(30, 120)])
def test_mpcn_ranks_as_it_scores_even_where_a_side_is_empty(rows):
    model = shaken(MPCN, rows, scale=0.5)
    unseen = torch.from_numpy(rows.matrix.toarray() == 0)
    scores = model.ranker()(torch.arange(rows.n_users))[unseen]
    assert torch.allclose(scores, model(*unseen.nonzero().T), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("most", [20, 3])
def test_in_mpcn_no_missing_review_gives_a_positive_away(most):
    rows = rows_of([[0]] * 5 + [[1]], 2, texts=cells("abcdef"))
    model, item = shaken(("mpcn", {"reviews": most}), rows).train(), torch.zeros(5000).long()
    authors, kept = torch.arange(5000) % 5, min(most, 5)
    assert not (model.sides(authors, item)[1] == authors[:, None] + 1).any()
    for users in (authors, torch.full_like(authors, 5)):
        of_users, of_items = model.sides(users, item)
        assert not of_users.any()
        assert (of_items.count_nonzero(1) == kept - 1).all()
        assert (of_items == 0).float().mean(0).tolist() == pytest.approx(
            [1 / kept] * kept, abs=0.03
        )


def test_mpcn_has_the_second_derivatives_that_sgdl_needs():
    model = shaken(MPCN).train()
    loss = sample_losses(model, triples()).mean()
    (gradient,) = torch.autograd.grad(loss, model.word_vectors, create_graph=True)
    (second,) = torch.autograd.grad(gradient.square().sum(), model.gate.weight)
    assert 0 < second.norm() < torch.inf


def test_mpcn_keeps_the_text_alone():
    history = trained(
        "mpcn", rows=replace(REVIEWS, mentions=cells([()] * 8)), epochs=1
    ).model.history
    assert history.texts is REVIEWS.texts
    assert history.mentions is None


@pytest.mark.parametrize(
    ("model", "changes", "reason"),
    [
        ("mpcn", {"texts": None}, "the text of reviews"),
        ("mpcn", {"texts": cells(["", "?!"] * len(TRAIN))[: len(TRAIN)]}, "the text of reviews"),
        ("efm", {"texts": None, "mentions": None}, "needs reviews"),
        ("a2cf", {"mentions": cells([()] * len(TRAIN))}, "no aspect was found"),
        ("efm-ratings", {"texts": None, "mentions": None}, "needs reviews"),
        ("efm-ratings", {"signal": None}, "star ratings"),
        ("efm-ratings", {"signal": TRAIN.signal - 3}, "none of them negative"),
    ],
)
def test_a_model_says_what_the_data_lacks(model, changes, reason):
    with pytest.raises(SiftrecError, match=f"{model} cannot run: .*{reason}"):
        recipe(model).check(replace(TRAIN, **changes))
