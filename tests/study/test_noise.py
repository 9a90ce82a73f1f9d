import numpy as np
import pytest

import siftrec
from siftrec.common.errors import SiftrecError
from siftrec.evaluation.holdout import Holdout
from siftrec.study.planning.noise import with_noise
from siftrec.testing import planted

from helpers import TRAINABLE_PAIRS


@pytest.mark.parametrize("rate", [0, 0.2, 0.6])
def test_injected_pairs_make_up_the_rate_and_leave_the_targets_alone(rate):
    split = planted()
    noisy = with_noise(split, rate, 0.6)
    for before, after in ((split.train, noisy.train), (split.valid, noisy.valid)):
        is_old = after.within(before)
        assert (is_old.sum(), 1 - is_old.mean()) == (len(before), pytest.approx(rate, abs=0.002))
        assert np.array_equal(after.clean[is_old], before.clean)
        assert not after.clean[~is_old].any()
    assert not noisy.valid.within(noisy.train).any()
    assert np.array_equal(noisy.under("strict").test.pairs, split.test.pairs)


def test_every_rate_has_the_same_candidates_and_the_pairs_of_the_lower_ones():
    low, high = (with_noise(planted(), rate, 0.6) for rate in (0.2, 0.6))
    assert low.train.within(high.train).all()
    masked = [Holdout.of_test(split.under("strict")).seen.pairs for split in (low, high)]
    assert np.array_equal(*masked)


def test_the_advice_is_never_a_method_that_reads_injected_labels():
    log = siftrec.simulate(users=150, items=100, interactions=3000, noise=0)
    options = {"epochs": 10, "seeds": 1, "jobs": 1, "settings": {"gmf.learning_rate": 0.02}}
    study = siftrec.bench(log, models="gmf", methods="clean-only", noise=0.5, **options)
    assert study.results.set_index("method")["validation"].idxmax() == "clean-only"
    assert study.views[0].choice.competitor.method == "erm"


def test_more_noise_than_there_is_room_for_is_refused():
    with pytest.raises(SiftrecError, match="too few unused pairs"):
        with_noise(planted(), 0.9, 0.9)


def test_a_sweep_is_one_study_with_one_chart(tmp_path):
    study = siftrec.bench(planted(), tmp_path, models="itemknn", noise="0,0.6")
    scores = study.results.set_index("dataset")["ndcg@20"]
    assert scores["planted + 0% noise"] > scores["planted + 60% noise"]
    assert (tmp_path / "figures" / "sweep.svg").exists()


@pytest.mark.parametrize("method", [t for model, t in TRAINABLE_PAIRS if model == "gmf"])
def test_each_methods_suspicion_tells_simulated_false_clicks(method):
    log = siftrec.simulate(users=300, items=200, interactions=9000, noise=0.3)
    split = siftrec.load(log, clean="liked == true", split="random")
    settings = {"gmf.learning_rate": 0.01, "gmf.batch_size": 512}
    options = {"models": "gmf", "epochs": 10, "seeds": 1, "jobs": 1, "settings": settings}
    found = siftrec.bench(split, methods=method, **options).results.set_index("method")["noise_auc"]
    assert found[method] > 0.7


def test_a_false_row_has_no_review():
    split = siftrec.load(siftrec.simulate(reviews=True, users=60, items=80, interactions=900))
    noisy = with_noise(split, 0.4, 0.4)
    is_false = ~noisy.train.within(split.train)
    assert set(noisy.train.texts[is_false]) == {""}
    assert list(noisy.train.texts[~is_false]) == list(split.train.texts)
    assert noisy.hidden.texts is None
