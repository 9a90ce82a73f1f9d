from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import siftrec
from siftrec import SiftrecError
from siftrec.common import memory
from siftrec.common.component import Settings
from siftrec.fitting.recipe import Recipe
from siftrec.learned.methods.tce import TCE
from siftrec.learned.models.gmf import GMF
from siftrec.models.options import TrainingOptions

from helpers import train


def test_setting_a_baselines_option_lets_the_baselines_compete_with_auto(split):
    model = siftrec.fit(split, settings={"ease.l2": 100, "auto.budget": 0.01})
    scores = {candidate.model: candidate.validation for candidate in model.card.candidates}
    assert set(scores) == {"auto", "popularity", "recent", "itemknn", "ease"}
    assert model.card.model == max(scores, key=scores.get)
    assert model.scores.loc["ndcg@20", "model"] > model.scores.loc["ndcg@20", "popularity"]


def test_other_test_rows_change_no_choice(split):
    others = split.test.take(np.arange(len(split.test)) % 3 == 0)
    options = {"model": "bpr,ease", "method": "erm,tce", "epochs": 4, "tune": 2}
    first, second = (siftrec.fit(s, **options).card for s in (split, replace(split, test=others)))
    assert len(first.candidates) == 3
    assert (first.candidates, first.model_options) == (second.candidates, second.model_options)
    assert first.test != second.test


def test_the_shipped_model_trains_on_all_rows_up_to_the_chosen_epoch(split):
    class Third(siftrec.Rule):
        def score(self, evidence):
            return evidence.epoch == 3

    shipped = siftrec.fit(split, model="gmf", method="tce", rule=Third, epochs=6, seed=4)
    recipe = Recipe.of(GMF, TCE, Settings({}, []))
    expected = train(
        recipe, split.everything().positives(), TrainingOptions(epochs=6), 4, lengths=[3]
    ).model
    assert shipped.card.chosen.epoch == 3
    assert len(shipped._saved.ranker.rows) == 2400
    assert np.array_equal(shipped.embeddings("users"), expected.as_scorer().users)


def test_a_test_file_without_times_or_labels_loses_none_from_training(log, tmp_path):
    log[:2000].to_csv(tmp_path / "train.csv", index=False, header=False)
    log[2000:][["user", "item"]].to_csv(tmp_path / "test.csv", index=False, header=False)
    model = siftrec.fit(tmp_path, model="recent", clean="signal >= 10")
    assert (~model._saved.ranker.rows.clean).sum() == (log["dwell"][:2000] < 10).sum()
    assert "auc" in model.suspects().attrs


def test_a_model_too_large_for_memory_is_refused_with_the_estimate(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 8e9)
    log = pd.DataFrame({"user": np.arange(200_000) // 10, "item": np.arange(200_000)})
    with pytest.raises(SiftrecError, match=r"200,000 items needs about 161\.6 GB"):
        siftrec.fit(log, model="ease")


def test_a_candidate_that_does_not_fit_is_skipped(split, monkeypatch, capsys):
    monkeypatch.setattr(memory, "available", lambda: 200_000)
    assert siftrec.fit(split, model="itemknn,ease").card.model == "itemknn"
    assert "Skipped: ease" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gmf", "settings": {"gmf.learning_rte": 1}}, "Did you mean 'learning_rate'"),
        ({"modle": "gmf"}, "Did you mean 'model'"),
        ({"model": "lightgnc"}, "Did you mean 'lightgcn'"),
        ({"method": "tce"}, "Name a --model with epochs"),
    ],
)
def test_an_option_is_never_ignored(split, options, message):
    with pytest.raises(SiftrecError, match=message):
        siftrec.fit(split, **options)


def test_a_model_displays_its_scores_and_escapes_names(split):
    model = siftrec.fit(replace(split, name="<b>"), model="popularity")
    score = f"{model.card.test['ndcg@20']:.4f}"
    assert score in repr(model)
    assert score in model._repr_html_()
    assert "<b>" not in model._repr_html_()


def test_real_ratings(real_data):
    model = siftrec.fit(real_data / "ml100k", clean="rating >= 3", settings={"auto.budget": 1})
    assert model.scores.loc["ndcg@20", "model"] > model.scores.loc["ndcg@20", "popularity"]
    assert len(model.recommend()) == 10 * len(model.users)
