"""What `fit` says while it runs, and at its end."""

import re
import time

import pytest

import siftrec
from siftrec.common import console
from siftrec.models.itemknn import ItemKNN
from siftrec.serving.verdict import verdict_in_words

from helpers import news


@pytest.fixture(scope="module")
def articles():
    return siftrec.load(news())


def test_on_news_trend_multiplies_taste_and_clearly_beats_trend_alone(articles, tmp_path):
    siftrec.fit(articles, settings={"auto.budget": 3}).save(tmp_path / "model")
    model = siftrec.load_model(tmp_path / "model")
    verdict = model.card.verdict
    assert model.card.model_options["lift"]
    assert verdict.baseline.startswith("trending")
    assert verdict.score - verdict.baseline_score > verdict.gain_margin > 0
    assert f"NDCG@20 {model.card.test['ndcg@20']:.4f} (95% interval" in repr(model)
    assert "on the day after each of" in repr(model)
    assert "clearly better" in repr(model)
    lists = model.recommend(range(90), k=1)
    assert (lists.item % 3 == lists.user % 3).mean() > 0.8
    assert (lists.item > news().item.max() - 20).mean() > 0.9


def test_a_model_that_loses_to_trending_is_called_worse(articles):
    model = siftrec.fit(articles, model="popularity")
    assert model.card.verdict.baseline.startswith("trending")
    assert "clearly worse" in repr(model)
    assert "clearly worse" in model._repr_html_()


@pytest.mark.parametrize(
    ("score", "gain", "advice"),
    [
        (0.23, "+15.0% (+5.0% to +25.0%)", "clearly better"),
        (0.21, "+5.0% (-5.0% to +15.0%)", "cannot tell"),
        (0.01, "-95.0% (-100.0% to -85.0%)", "Try --model recent,auto."),
    ],
)
def test_the_advice_follows_the_interval_of_the_gain(fitted, score, gain, advice):
    card = fitted("ease").card
    facts = {
        "score": score,
        "baseline": "recent (half_life=1)",
        "baseline_score": 0.2,
        "gain_margin": 0.02,
    }
    words = " ".join(
        verdict_in_words(card.model_copy(update={"verdict": card.verdict.model_copy(update=facts)}))
    )
    assert gain in words
    assert advice in words


def test_coverage_is_the_share_of_items_in_the_test_lists(log_of):
    model = siftrec.fit(log_of(range(40), range(8)), model="popularity", k=8)
    assert model.card.verdict.coverage == 1
    assert "gain is none" in repr(siftrec.fit(log_of(range(3), range(8)), model="ease"))
    assert "only 40 test users" in repr(model)
    assert "drawn at random" in repr(model)


def test_a_log_file_hears_from_a_long_fit(split, monkeypatch, caplog):
    solve = ItemKNN.solve
    monkeypatch.setattr(console, "HEARTBEAT", 0.02)
    monkeypatch.setattr(ItemKNN, "solve", lambda self: time.sleep(0.2) or solve(self))
    caplog.set_level("INFO", "siftrec")
    siftrec.fit(split, model="itemknn")
    assert re.search(
        r"Fitting itemknn, after [\d.]+ s.*Training on all rows, after", caplog.text, re.S
    )
    count = len(caplog.records)
    time.sleep(0.1)
    assert len(caplog.records) <= count + 1
