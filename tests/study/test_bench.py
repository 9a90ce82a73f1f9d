import os
import shlex
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import siftrec
from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.learned.methods.tce import TCE
from siftrec.learned.training import loop
from siftrec.report.sections.verdict import verdict
from siftrec.study.planning import plan
from siftrec.study.storage.store import DECISIVE_CODE
from siftrec.testing import planted

from helpers import rows_of

QUICK = {"gmf": {"learning_rate": 0.02}}


def bench(data=None, **options):
    defaults = {"models": "gmf", "seeds": 1, "epochs": 4, "jobs": 1, "settings": QUICK}
    return siftrec.bench(data or planted(), **defaults | options)


def test_a_row_for_each_run_and_rule_and_controls_are_added():
    study = bench(models="gmf,ease", methods="tce", rules="ndcg,loss", seeds=2, k="10,3")
    names = study.results.groupby(["model", "method"], sort=False).size().to_dict()
    assert names == {("gmf", "erm"): 4, ("gmf", "tce"): 4, ("ease", "erm"): 2}
    assert list(study.results.columns[:8]) == [
        *("dataset", "model", "method", "rule", "seed", "epoch", "recall@3", "recall@10")
    ]
    assert list(study.curves["epoch"]) == [1, 2, 3, 4] * 4
    assert {"valid_ndcg", "valid_loss", "ndcg@10", "seconds"} < set(study.curves.columns)


def test_results_are_the_curves_at_the_chosen_epoch_and_regret_is_what_they_lose():
    study = bench(epochs=12, rules="ndcg,loss,last")
    curve = study.curves.set_index("epoch")
    results = study.results.set_index("rule")
    chosen = [curve["valid_ndcg"].idxmax(), curve["valid_loss"].idxmin(), 12]
    assert list(results["epoch"]) == chosen
    assert list(results["ndcg@20"]) == pytest.approx(list(curve.loc[chosen, "ndcg@20"]))
    assert list(results["regret"]) == pytest.approx(1 - results["ndcg@20"] / curve["ndcg@20"].max())


def test_each_users_values_are_kept_and_noisy_only_users_are_not_scored():
    study, test = bench(), planted().test
    values = study.per_user("recall@5")
    assert set(values["user"]) == set(planted().user_ids[test.users[test.clean]])
    assert len(values) < len(set(test.users))
    assert values["recall@5"].mean() == pytest.approx(study.results["recall@5"].item())


def test_replacing_the_test_rows_changes_no_choice():
    split = planted()
    other = rows_of([[user % 120, 120] for user in range(161)], 121)
    parts = {name: getattr(split, name).resized(161, 121) for name in ("train", "valid")}
    ids = {"user_ids": pd.RangeIndex(161).to_numpy(), "item_ids": pd.RangeIndex(121).to_numpy()}
    options = {"models": "gmf,cdae,lightgcn", "rules": "ndcg,recall,loss,trimmed,clean-ndcg"}
    options |= {"methods": "tce,udt", "epochs": None, "tune": 2}
    options["settings"] = {name: {"planned_epochs": 2} for name in ("gmf", "cdae", "lightgcn")}
    first = bench(**options).results
    second = bench(replace(split, test=other, **parts, **ids), **options).results
    assert first[["epoch", "validation"]].equals(second[["epoch", "validation"]])
    assert (first["ndcg@20"] != second["ndcg@20"]).all()


def test_results_do_not_depend_on_jobs_order_or_hash_seed(monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "123")
    options = {"methods": "erm,tce", "seeds": 2, "epochs": 2}
    alone = bench(models="gmf,cdae,neumf,lightgcn,ease", **options).results
    together = bench(models="ease,lightgcn,neumf,cdae,gmf", jobs=2, **options).results
    assert sorted(alone.to_csv(index=False).split()) == sorted(together.to_csv(index=False).split())
    assert alone["validation"].is_unique


def test_a_failed_run_does_not_stop_the_others(capsys):
    study = bench(models="gmf,bpr", settings={"gmf.learning_rate": 1e9}, seeds=2)
    assert list(study.results["model"]) == ["bpr", "bpr"]
    assert study.runs["failure"].notna().tolist() == [True, True, False, False]
    assert capsys.readouterr().err.count("Training diverged") == 1


def test_nor_does_a_worker_that_dies_in_a_users_own_method():
    class Fatal(siftrec.Method):
        class Config(siftrec.Options):
            status: int = 9

        def loss(self, batch):
            os._exit(self.config.status)

    failures = bench(methods=[Fatal, "rce"], jobs=2).runs.set_index("method")["failure"]
    assert failures.isna().to_dict() == {"erm": True, "fatal": False, "rce": True}
    assert "died" in failures["fatal"]


def test_a_pair_that_cannot_work_is_skipped_with_its_reason():
    study = bench(models="gmf,cdae", methods="pld", epochs=1)
    assert list(study.results["method"]) == ["pld-control", "pld"]
    assert "pld cannot train cdae" in study.manifest.datasets[0].skipped[0]


def test_a_control_has_its_methods_loss_and_batch_size():
    study = bench(models="bpr", methods="erm,deca", settings={"deca/bpr.batch_size": 99}, epochs=1)
    options = {c.method: c.options for c in study.manifest.datasets[0].competitors}
    shared = {name: (o["bpr.loss"], o["bpr.batch_size"]) for name, o in options.items()}
    assert shared["erm"] == ("pairwise", 1024)
    assert shared["deca"] == shared["deca-control"] == ("pointwise", 99)


def test_the_order_of_methods_changes_no_comparison():
    class Gentle(TCE):
        @classmethod
        def control(cls, config):
            return Spec.of(TCE)

    for methods in ([Gentle, "tce"], ["tce", Gentle]):
        pairs = bench(methods=methods, epochs=1).comparisons[["method", "baseline_method"]]
        assert pairs.to_numpy().tolist() == [["tce", "erm"], ["gentle", "tce"]]


def test_verdicts_find_a_method_that_harms_and_not_one_that_does_nothing():
    class Backwards(siftrec.Method):
        def objective(self, losses, labels):
            return -losses.clamp(max=2).mean()

    settings = QUICK | {"rce.exponent": 0}
    study = bench(models="gmf,popularity", methods=["rce", Backwards], seeds=3, settings=settings)
    verdicts = study.comparisons.set_index(["method", "against"])["verdict"].to_dict()
    assert verdicts == {
        ("rce", "control"): "no evidence",
        ("backwards", "control"): "worse",
        ("erm", "yardstick"): "better",
    }


def test_the_default_grid_has_the_baselines():
    models = bench(models=(), epochs=1).results["model"]
    assert list(models) == ["gmf", "bpr", "popularity", "recent", "itemknn", "ease"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "gfm"}, "Unknown model 'gfm'. Did you mean 'gmf'?"),
        ({"methods": "t-ce"}, "Did you mean 'tce'?"),
        ({"rules": "trimed"}, "Did you mean 'trimmed'?"),
        ({"settings": ["gmf.learning_rte=1"]}, "Did you mean 'learning_rate'?"),
        ({"settings": ["gmf.dim=0"]}, "gmf.dim cannot be '0'"),
        ({"settings": ["bpr.dim=8"]}, "not among those being run"),
        ({"settings": ["dim=8"]}, "looks like gmf.dim=64"),
        ({"settings": ["ndcg/gmf.dim=8"]}, "must name a model with epochs and a method"),
        ({"models": "ease", "methods": "tce", "settings": ["tce.drop_rte=0"]}, "'drop_rate'?"),
        ({"eval_every": 2, "eval_steps": 5}, "not both"),
        ({"seed": 2}, "Did you mean 'seeds'?"),
        ({"k": 0}, "k cannot be 0"),
        ({"clean": "rating > 1"}, "split already"),
    ],
)
def test_bad_options_get_one_clear_error(options, message):
    with pytest.raises(SiftrecError) as error:
        bench(**options)
    assert message in str(error.value)


@pytest.mark.usefixtures("no_report")
def test_a_folder_reuses_only_work_that_is_unchanged(tmp_path, monkeypatch):
    trainings, train = [], loop.train
    monkeypatch.setattr(loop, "train", lambda *a, **k: trainings.append(a) or train(*a, **k))
    first = bench(out=tmp_path).results
    assert bench(out=tmp_path).results.equals(first)
    assert len(trainings) == 1
    bench(out=tmp_path, seeds=2)
    assert len(trainings) == 2
    other_data = replace(planted(), train=planted().train.take(planted().train.items > 0))
    for change in ({"epochs": 2}, {"k": 7}, {"protocol": "published"}, {"settings": {}}):
        bench(out=tmp_path, **change)
    bench(other_data, out=tmp_path)
    monkeypatch.setattr(plan, "code_fingerprint", lambda: "edited")
    bench(out=tmp_path)
    assert len(trainings) == 8


def test_the_fingerprint_names_source_files_that_exist():
    root = Path(siftrec.__file__).parent
    assert [pattern for pattern in DECISIVE_CODE if not any(root.glob(f"{pattern}.py"))] == []


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_a_folder_that_is_not_a_study_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(SiftrecError, match="not a study"):
        bench(out=tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "{}")]


@pytest.mark.usefixtures("no_report")
def test_a_newer_or_damaged_folder_gets_a_clear_error(tmp_path):
    bench(out=tmp_path)
    next(tmp_path.glob("store/*.npz")).write_bytes(b"PK\x03\x04")
    with pytest.raises(SiftrecError, match="missing or damaged"):
        siftrec.load_study(tmp_path)
    (tmp_path / "manifest.json").write_text('{"siftrec_study_format": 2}')
    with pytest.raises(SiftrecError, match="newer siftrec"):
        siftrec.load_study(tmp_path)


def test_a_study_file_finds_its_data_beside_it(tmp_path):
    siftrec.simulate(users=60, items=40, interactions=900).to_csv(tmp_path / "log.csv")
    lines = 'data = "log.csv"', 'models = ["ease"]', "k = [3]", "[settings]", "ease.l2 = 7"
    (tmp_path / "study.toml").write_text("\n".join(lines))
    study = siftrec.bench(tmp_path / "study.toml", k=4)
    (ease,) = study.manifest.datasets[0].competitors
    assert (study.ks, ease.changed, ease.options["ease.l2"]) == ([4], ["ease.l2"], 7)
    assert shlex.split(*verdict(study).commands)[2] == str(tmp_path / "log.csv")


def test_the_call_that_is_suggested_for_a_users_own_class_runs(tmp_path, monkeypatch):
    class Plain(TCE):
        name = "tce"

        @classmethod
        def control(cls, config):
            return None

    monkeypatch.chdir(tmp_path)
    siftrec.simulate(users=60, items=40, interactions=900).to_csv("log.csv")
    study = bench("log.csv", methods=[Plain], split="last", epochs=1)
    (call,) = verdict(study).commands
    assert call.startswith("siftrec.fit('log.csv', split='last', model='gmf', method=Plain, ")
    assert "methods=[Plain]" in study.manifest.command
    exec(call, {"siftrec": siftrec, "Plain": Plain})
    assert len(siftrec.load_model("model.siftrec").recommend("u1", k=2)) == 2


def test_a_setting_overrides_only_its_namesake_in_a_study_file(tmp_path):
    siftrec.simulate(users=60, items=40, interactions=900).to_csv(tmp_path / "log.csv")
    lines = 'data = "log.csv"', "[settings]", "ease.l2 = 7", "itemknn.neighbours = 3"
    (tmp_path / "study.toml").write_text("\n".join(lines))
    study = siftrec.bench(
        tmp_path / "study.toml", models="ease,itemknn", settings=["itemknn.neighbours=5"]
    )
    ease, itemknn = (each.options for each in study.manifest.datasets[0].competitors)
    assert (ease["ease.l2"], itemknn["itemknn.neighbours"]) == (7, 5)


@pytest.mark.parametrize(
    ("data", "message"), [((), "at least one data set"), (["a.csv", "b.toml"], "study file alone")]
)
def test_a_list_of_data_sets_that_cannot_be_a_study_is_refused(data, message):
    with pytest.raises(SiftrecError, match=message):
        siftrec.bench(data)


@pytest.mark.parametrize(("protocol", "ndcg"), [("strict", 0.0984), ("published", 0.0611)])
def test_popularity_on_ml100k(real_data, protocol, ndcg):
    study = siftrec.bench(real_data / "ml100k", models="popularity", protocol=protocol)
    assert study.results["ndcg@20"].item() == pytest.approx(ndcg, abs=0.0003)


def test_gmf_on_ml100k_is_near_the_published_logs(real_data):
    options = {"protocol": "published", "rules": "loss,trimmed", "epochs": 50, "seeds": 3}
    study = bench(real_data / "ml100k", settings={}, **options)
    chosen = study.results.groupby("rule")["ndcg@20"].mean()
    best = study.curves.groupby("seed")["ndcg@20"].max().mean()
    assert [best, *chosen] == pytest.approx([0.0864, 0.0738, 0.0826], abs=0.005)


def test_the_terminal_shows_the_score_under_each_rule(capsys):
    study = bench(epochs=12, rules="ndcg,last")
    study.show()
    chosen, last = study.results["ndcg@20"]
    assert chosen != last
    assert f"gmf erm {chosen:.4f} {last:.4f}" in " ".join(capsys.readouterr().out.split())
