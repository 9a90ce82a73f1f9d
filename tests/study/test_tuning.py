from itertools import islice

import pytest

import siftrec
from siftrec.fitting import tuning
from siftrec.models.estimator import Job
from siftrec.models.options import TrainingOptions
from siftrec.testing import planted

from helpers import recipe


def tuned(trials, out=None, **options):
    options = {"models": "gmf,ease,popularity", "methods": "tce"} | options
    study = siftrec.bench(planted(), out, tune=trials, epochs=3, seeds=1, jobs=1, **options)
    return {(c.model, c.method): c for c in study.manifest.datasets[0].competitors}


def test_every_competitor_gets_the_same_budget_and_keeps_its_best_trial():
    competitors = tuned(6, settings={"gmf.dim": 8})
    assert [len(c.trials) for c in competitors.values()] == [6, 6, 6, 6]
    tce = competitors["gmf", "tce"]
    assert tce.trials[0]["values"] == {"gmf.learning_rate": 0.001, "tce.drop_rate": 0.05}
    best = max(tce.trials, key=lambda trial: trial["score"] or 0)
    assert best["score"] > tce.trials[0]["score"]
    assert (best["values"] | {"gmf.dim": 8}).items() <= tce.options.items()


def test_the_signal_and_recency_are_searched_where_the_rows_have_them():
    rows, wanted = planted().train, {"ease.signal_power", "ease.focus", "ease.half_life"}
    assert wanted <= tuning.search_space(recipe("ease"), rows).keys()
    assert not wanted & tuning.search_space(recipe("ease"), rows.only_pairs()).keys()
    assert not tuning.search_space(recipe("popularity"), rows.only_pairs())


def test_a_search_goes_on_where_it_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(siftrec.Study, "write", lambda *_: None)
    whole = tuned(7, models="gmf", methods="erm")
    tuned(4, tmp_path, models="gmf", methods="erm")
    attempts, attempt = [], tuning._attempt
    monkeypatch.setattr(tuning, "_attempt", lambda *a: attempts.append(a) or attempt(*a))
    assert tuned(7, tmp_path, models="gmf", methods="erm") == whole
    assert len(attempts) == 3


@pytest.mark.parametrize(("rivals", "state", "epochs"), [(0.9, "pruned", 3), (0.0, "complete", 10)])
def test_a_hopeless_trial_is_pruned_after_the_warmup(rivals, state, epochs):
    earlier = [tuning.Trial({"gmf.learning_rate": 0.01}, rivals, curve=[rivals])] * 3
    job = Job.of(planted().under("strict"), options=TrainingOptions(epochs=10))
    (trial,) = islice(tuning.more_trials(recipe(("gmf", {"dim": 4})), job, earlier), 1)
    assert (trial.state, len(trial.curve)) == (state, epochs)
