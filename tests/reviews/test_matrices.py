from dataclasses import replace

import numpy as np
import pytest
import torch

from siftrec.data.mentions import Mention, cells
from siftrec.models.registry import MODELS
from siftrec.reviews.matrices import Aspects
from siftrec.testing import planted

from helpers import rows_of, spec

TRAIN = planted().under("strict").train


def said(*sentiments, aspect="lid"):
    return tuple(Mention(aspect, "", sentiment) for sentiment in sentiments)


def test_levels_are_those_of_the_formulas():
    reviews = [said(-1), said(1, -1), said(1, 0, 0), said(1, aspect="cord")]
    aspects = Aspects.of(rows_of([[0], [1], [2], [3]], 4, mentions=cells(reviews)))
    assert aspects.names == ["lid", "cord"]
    attention, quality = (side.matrix.toarray() for side in (aspects.attention, aspects.quality))
    assert attention[:, 0] == pytest.approx([2.848, 4.046, 4.621, 0], abs=1e-3)
    assert quality[:, 0] == pytest.approx([2.076, 3, 3.924, 0], abs=1e-3)


def test_only_the_most_frequent_aspects_are_kept():
    reviews = [said(1, aspect="cord"), said(1, 1), said(1, aspect="box")]
    rows = rows_of([[0], [1], [2]], 3, mentions=cells(reviews))
    assert Aspects.of(rows, most=2).names == ["lid", "box"]


@pytest.mark.parametrize("row", [0, 17, len(TRAIN) - 1])
def test_leaving_a_review_out_equals_never_having_had_it(row):
    model, mentions = spec(MODELS, "cf2-p").build(TRAIN), TRAIN.mentions.copy()
    mentions[row] = ()
    rebuilt = Aspects.of(replace(TRAIN, mentions=mentions))
    order = [rebuilt.names.index(name) for name in model.aspects.names]
    for read, profiles, owners in (
        (model.attention, rebuilt.attention, TRAIN.users),
        (model.quality, rebuilt.quality, TRAIN.items),
    ):
        found = read(torch.tensor([owners[row]]), torch.tensor([row])).dense()[0]
        assert found.numpy() == pytest.approx(profiles.matrix.toarray()[owners[row], order])


def test_imputation_keeps_observed_cells_and_recovers_a_hidden_pattern():
    # Two kinds of item, each good at what the other is bad at. A quarter of the cells are unseen.
    is_good = (np.arange(60)[:, None] + np.arange(12)) % 2 == 0
    seen = np.random.default_rng(0).random(is_good.shape) < 0.75
    reviews = [
        sum((said(*[2 * good[f] - 1] * 3, aspect=f"a{f:02}") for f in np.flatnonzero(shown)), ())
        for good, shown in zip(is_good.astype(int), seen, strict=True)
    ]
    rows = rows_of([[item] for item in range(60)], 60, mentions=cells(reviews))
    plain, filled = Aspects.of(rows), Aspects.of(rows, impute=True)
    order = np.argsort(plain.names)
    observed, guessed = (a.quality.matrix.toarray()[:, order] for a in (plain, filled))
    assert (guessed[seen] == observed[seen]).all()
    assert ((guessed > 3) == is_good).all()
    assert guessed.min() >= 1
    assert guessed.max() <= 5
