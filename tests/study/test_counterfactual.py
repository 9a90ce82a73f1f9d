import shutil

import numpy as np
import pandas as pd
import pytest

import siftrec
from siftrec.data.catalogue import DATASETS
from siftrec.papers.counterfactual.preset import PRESETS
from siftrec.study import runner
from siftrec.study.arms import read_study_file

LOG = siftrec.simulate(reviews=True, users=200, items=150, interactions=2000, noise=0)
QUICK = {"seeds": 1, "jobs": 1, "epochs": 6}


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviews")
    LOG.to_csv(data := folder / "shop.csv", index=False)
    models, out = "itemknn,bpr,cf2-at", folder / "study"
    return siftrec.reproduce("counterfactual", data, out=out, models=models, tune=0, **QUICK), out


def table(reproduced, name, *index):
    return pd.read_csv(reproduced[1] / "tables" / f"{name}.csv", index_col=list(index))


def test_the_main_table_has_both_rankings_of_the_same_runs(reproduced):
    study, main = reproduced[0], table(reproduced, "main", "model", "training").loc["cf2-at"]
    assert list(main.index) == ["erm", "cf-none", "cf-rand", "cf-hard", "cf-soft"]
    for results, prefix in ((study.results, "sampled_"), (study.among_all_items.results, "")):
        scores = results.query("model == 'cf2-at'")[["f1@10", "ndcg@10", "hr@10"]]
        assert np.allclose(main[prefix + scores.columns], scores)
    assert (main["sampled_ndcg@10"] > main["ndcg@10"]).all()
    change = main["ndcg@10"]["cf-hard"] / main["ndcg@10"]["cf-none"] - 1
    assert main["change"]["cf-hard"] == pytest.approx(change)


def test_the_data_table_has_counts_and_density_beside_the_papers(reproduced):
    data = table(reproduced, "data", "dataset")
    assert data.loc["shop", "density"] == 2000 / LOG["user"].nunique() / LOG["item"].nunique()
    assert data.loc["amazon-office", "density"] == pytest.approx(0.00449, abs=1e-5)


def test_ablations_and_sweeps_change_what_is_accepted(reproduced):
    accepted = table(reproduced, "ablations", "variant")["accepted"]
    assert list(accepted.index[4:]) == [
        *("cf-soft -cst", "cf-hard -samp", "cf-soft -samp", "cf-hard -kappa", "cf-soft -kappa")
    ]
    by_kappa = table(reproduced, "sweep-kappa", "value")["accepted"]
    assert list(by_kappa[[0, -0.2]]) == list(accepted[["cf-hard -kappa", "cf-hard"]])
    assert by_kappa[0] > by_kappa[-0.5]
    assert list(table(reproduced, "sweep-mask", "value").index) == list(range(10, 101, 10))
    assert (reproduced[1] / "figures" / "sweep-mask.svg").exists()


def test_an_example_names_a_real_choice_and_an_unseen_rival(reproduced):
    pairs = set(zip(LOG["user"], LOG["item"], strict=True))
    texts = table(reproduced, "examples", "label")["text"]
    named = texts.str.extract(r"(u\d+) chose (i\d+), but would prefer (i\d+) if they cared")
    assert len(named) >= 3
    assert all((user, item) in pairs for user, item, _ in named.to_numpy())


def test_the_preset_names_data_sets_of_the_catalogue():
    assert set(read_study_file(PRESETS / "paper.toml")[0]) < set(DATASETS)


def test_data_without_reviews_is_refused(tmp_path):
    LOG.drop(columns="text").to_csv(tmp_path / "ratings.csv", index=False)
    with pytest.raises(siftrec.SiftrecError, match="has no review text"):
        siftrec.reproduce("counterfactual", tmp_path / "ratings.csv")


def test_editing_held_out_reviews_changes_nothing_and_editing_training_ones_does():
    split = siftrec.load(LOG, split="last")
    trained_on = zip(
        split.user_ids[split.train.users], split.item_ids[split.train.items], strict=True
    )
    is_training = pd.MultiIndex.from_frame(LOG[["user", "item"]]).isin(list(trained_on))

    def outcome(log):
        study = siftrec.bench(log, split="last", models="cf2-p", methods="cf-hard", **QUICK)
        return study.curves.drop(columns="seconds")

    text, usual = (
        "The zipper is awful. I love the strap, but the zipper is not sturdy.",
        outcome(LOG),
    )
    assert outcome(LOG.assign(text=LOG["text"].where(is_training, text))).equals(usual)
    assert not outcome(LOG.assign(text=LOG["text"].where(~is_training, text))).equals(usual)


def test_a_stopped_reproduction_reports_no_experiment_of_an_earlier_one(
    reproduced, tmp_path, monkeypatch
):
    shutil.copytree(reproduced[1], out := tmp_path / "study")
    run_tasks = runner.run_tasks

    def main_only(backend, store, tasks, title):
        if "ablation" in title:
            raise KeyboardInterrupt
        return run_tasks(backend, store, tasks, title)

    monkeypatch.setattr(runner, "run_tasks", main_only)
    data, changed = reproduced[1].with_name("shop.csv"), QUICK | {"epochs": 1}
    with pytest.raises(KeyboardInterrupt):
        siftrec.reproduce("counterfactual", data, out=out, models="cf2-at", tune=0, **changed)
    study = siftrec.load_study(out)
    assert study.manifest.options["epochs"] == 1
    assert not study.experiments


def test_fit_skips_a_review_model_if_only_the_latest_rows_have_reviews():
    log = LOG.assign(text=LOG["text"].where(LOG["time"] > LOG["time"].quantile(0.95), ""))
    with pytest.raises(siftrec.SiftrecError, match="no aspect was found in the training reviews"):
        siftrec.fit(log, model="cf2-at", split="global-time")


@pytest.mark.parametrize(("model", "keeps"), [("efm", False), ("bpr", False), ("cf2-p", True)])
def test_a_model_keeps_review_text_only_to_quote_it(model, keeps):
    assert (
        siftrec.fit(LOG, model=model, epochs=1)
        ._saved.ranker.scorer.for_saving()
        .__dict__.get("reviews", {})
        .get("texts")
        is not None
    ) == keeps
