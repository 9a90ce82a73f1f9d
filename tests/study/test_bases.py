from collections import Counter
from types import SimpleNamespace
from typing import Annotated

import pytest

import siftrec
from siftrec.learned.run import Phase
from siftrec.models.registry import METHODS
from siftrec.study.arms import Arm
from siftrec.study.options import StudyOptions
from siftrec.study.runner import run_study
from siftrec.study.storage.manifest import Manifest
from siftrec.testing import planted

pytestmark = pytest.mark.usefixtures("no_report")
SETTINGS = {"gmf.learning_rate": 0.02}
OPTIONS = {"models": "gmf", "seeds": 2, "epochs": 3, "jobs": 1, "settings": SETTINGS}


class Capped(siftrec.Method):
    class Config(siftrec.Options):
        cap: Annotated[float, siftrec.Search(0.5, 2)] = 1

    continues_erm = True

    @classmethod
    def control(cls, config):
        return None

    def phases(self):
        return [Phase(), Phase("more")]

    def objective(self, losses, labels):
        return (losses if self.run.phase == Phase() else losses.clamp(max=self.config.cap)).mean()


@pytest.fixture(autouse=True)
def built_in(monkeypatch):
    monkeypatch.setattr(Capped, "__module__", "siftrec.learned.methods.capped")
    monkeypatch.setitem(
        METHODS.built_in, "capped", SimpleNamespace(name="capped", load=lambda: Capped)
    )


def bench(out=None, **options):
    return siftrec.bench(planted(), out, **OPTIONS | {"methods": "capped"} | options)


def phases(epochs):
    """How many times each method trained each phase."""
    return Counter((method, phase) for method, _, phase, epoch in epochs if epoch == 0)


@pytest.mark.parametrize("options", [{"rules": "loss,own"}, {"epochs": None, "seeds": 1}])
def test_a_shared_base_gives_the_results_of_training_it_again(options, epochs, monkeypatch):
    shared = bench(**options)
    assert set(phases(epochs)) == {("erm", "train"), ("capped", "more")}
    monkeypatch.setattr(Capped, "continues_erm", False)
    alone = bench(**options)
    assert shared.results.equals(alone.results)
    assert shared.curves.drop(columns="seconds").equals(alone.curves.drop(columns="seconds"))
    assert shared.curves.groupby("seed")["seconds"].is_monotonic_increasing.all()


def test_a_base_is_trained_once_for_later_variants_and_experiments(tmp_path, epochs):
    bench(tmp_path, methods="erm")
    bench(tmp_path, methods="erm,capped")
    experiments = {}
    for cap in (0.5, 1):
        changed = {"methods": "erm,capped", "settings": SETTINGS | {"capped.cap": cap}}
        experiments[f"cap-{cap}"] = [Arm(planted(), StudyOptions(**OPTIONS | changed))]
    run_study(experiments["cap-1"], tmp_path, Manifest(), experiments)
    assert phases(epochs) == {("erm", "train"): 2, ("capped", "more"): 4}
    main, same, other = (siftrec.load_study(tmp_path / n) for n in ("", "cap-1", "cap-0.5"))
    assert same.results.equals(main.results)
    assert not other.curves["valid_ndcg"].equals(main.curves["valid_ndcg"])


def test_a_users_own_variant_is_trained_again_but_its_base_is_not(tmp_path, epochs, monkeypatch):
    monkeypatch.setattr(Capped, "__module__", "mine")
    for _ in range(2):
        bench(tmp_path, seeds=1)
    assert phases(epochs) == {("erm", "train"): 1, ("capped", "more"): 2}


def test_a_damaged_base_changes_no_result(tmp_path):
    bench(tmp_path, methods="erm")
    ends = list(tmp_path.glob("store/*.end"))
    for end in ends:
        end.write_bytes(end.read_bytes()[:999])
    assert len(ends) == 2
    assert bench(tmp_path).results.equals(bench().results)


def test_variants_fail_with_their_base(epochs):
    study = bench(models="gmf,ease", settings={"gmf.learning_rate": 1e9})
    assert study.runs["failure"].str.contains("diverged", na=False).tolist() == [True, True, False]
    assert phases(epochs) == {("erm", "train"): 2}


def test_a_users_rule_sees_the_whole_of_every_run():
    class Third(siftrec.Rule):
        calls = 0

        def score(self, evidence):
            self.calls += 1
            return float(self.calls == 5)

    assert list(bench(rules=[Third], seeds=1).results["epoch"]) == [5]


def test_a_variant_takes_erms_tuning_and_searches_only_its_own_options(epochs):
    study = bench(methods="capped,erm", tune=3, seeds=1, settings={"gmf.dim": 8})
    capped, erm = study.manifest.datasets[0].competitors
    rate = erm.options["gmf.learning_rate"]
    assert capped.options["gmf.learning_rate"] == rate != 0.001
    assert {trial["values"]["gmf.learning_rate"] for trial in capped.trials} == {rate}
    assert len({trial["values"]["capped.cap"] for trial in capped.trials}) == 3
    # Three trials, the base of the method's three, and the seed's run.
    assert phases(epochs) == {("erm", "train"): 3 + 1 + 1, ("capped", "more"): 3 + 1}
