import re
import shlex

import numpy as np
import pytest
from typer.testing import CliRunner

from siftrec.cli.main import app
from siftrec.data.options import SimulationOptions
from siftrec.data.simulated_reviews import ASPECTS, planted_aspects
from siftrec.data.simulation import planted_mentions, simulate

OPTIONS = SimulationOptions(users=300, items=200, interactions=3000, reviews=True)


@pytest.fixture(scope="module")
def reviews():
    return simulate(OPTIONS)


@pytest.fixture(scope="module")
def said(reviews):
    return planted_mentions(OPTIONS).merge(reviews)


def numbers(ids):
    return ids.str[1:].astype(int).to_numpy()


def test_the_seed_fixes_the_reviews(reviews):
    assert list(reviews.columns) == ["user", "item", "dwell", "time", "liked", "rating", "text"]
    assert simulate(OPTIONS).equals(reviews)


def test_the_text_says_what_was_planted(reviews, said):
    praise = {good for good, _ in ASPECTS.values()} | {"good", "great", "excellent", "nice"}
    negated = []
    for row in said.itertuples():
        clauses = re.split(r"\. ?| and |, but ", row.text.lower())
        (words,) = [clause.split() for clause in clauses if row.aspect in clause.split()]
        negated.append("not" in words or "isn't" in words)
        assert row.opinion in words
        assert (row.sentiment > 0) == ((row.opinion in praise) != negated[-1])
    assert 0.1 < np.mean(negated) < 0.25
    assert reviews.text.str.count("|".join(ASPECTS), flags=re.I).sum() == len(said)


def test_mentions_follow_attention_and_quality_and_stars_follow_them(said):
    attention, quality = planted_aspects(OPTIONS)
    aspects = said.aspect.map(list(ASPECTS).index)
    assert (attention[numbers(said.user), aspects] > 0).mean() > 0.85
    assert np.corrcoef(quality[numbers(said.item), aspects], said.sentiment)[0, 1] > 0.6
    by_review = said.groupby(["user", "item"])[["sentiment", "rating"]].mean()
    assert by_review.sentiment.corr(by_review.rating) > 0.85


def test_aspects_drive_true_clicks_only(reviews):
    attention, quality = planted_aspects(OPTIONS)
    match = (attention[numbers(reviews.user)] * quality[numbers(reviews.item)]).sum(axis=1)
    assert match[reviews.liked].mean() > 0.25
    assert abs(match[~reviews.liked].mean()) < 0.1


def test_the_hint_runs_and_keeps_the_stars(tmp_path):
    size = ["--users", "30", "--items", "30", "--interactions", "300"]
    out = str(tmp_path / "reviews.csv")
    hint = CliRunner().invoke(app, ["simulate", "--reviews", "--out", out, *size]).stderr
    result = CliRunner().invoke(app, shlex.split(hint.split("Try: siftrec")[1]))
    assert result.exit_code == 0
    assert "signal from column 'rating', time from column 'time', text from" in result.stderr
    assert "pass 'dwell >= 10'" in result.stderr
