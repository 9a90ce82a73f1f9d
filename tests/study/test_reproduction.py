import subprocess
import sys

import pandas as pd
import pytest

import siftrec
from siftrec.common.errors import SiftrecError
from siftrec.papers.denoising import preset
from siftrec.papers.denoising.paper import published
from siftrec.study.options import ReproductionOptions
from siftrec.study.planning.plan import Plan
from siftrec.study.storage.store import Store
from siftrec.testing import planted


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """Planted data under the names of the paper's sets, with validation rows repeated in test."""
    root, split = tmp_path_factory.mktemp("data"), planted()
    parts = {"train": split.train, "valid": split.valid, "test": split.test.union(split.valid)}
    for name in preset.PRESETS:
        (root / name).mkdir()
        for part, rows in parts.items():
            table = pd.DataFrame({"user": rows.users, "item": rows.items, "signal": rows.signal})
            table.to_csv(root / name / f"{part}.tsv", sep="\t", header=False, index=False)
    return root


@pytest.fixture(scope="module")
def reproduced(stand_ins, tmp_path_factory):
    out, data = tmp_path_factory.mktemp("study"), (stand_ins / "ml100k", stand_ins / "adressa")
    options = {"models": "gmf,neumf,ease", "methods": "rce", "seeds": 1, "epochs": 2, "jobs": 1}
    return siftrec.reproduce("denoising", *data, out=out, **options), out


@pytest.mark.parametrize(("name", "exponent"), [("ml100k", 0.25), ("adressa", 0.2), ("yelp", 0.2)])
def test_a_preset_is_the_papers_whole_grid(stand_ins, tmp_path, name, exponent):
    plan = Plan(preset._load_arm(name, stand_ins / name, ReproductionOptions()), Store(tmp_path))
    options = {(c.model, c.method): c.recipe.options() for c in plan.grid.competitors}
    assert sum(not method.endswith("control") for _, method in options) == 4 * 7
    assert options["gmf", "rce"]["rce.exponent"] == exponent
    assert options["lightgcn", "udt"]["udt.easy_temperature"] == 0.1
    assert options["lightgcn", "udt-control"]["lightgcn.batch_size"] == 2048
    assert options["cdae", "erm"]["cdae.epochs"] == 500


def test_table_2_has_our_cells_beside_the_papers_and_says_what_was_not_run(reproduced):
    study, out = reproduced
    table = pd.read_csv(out / "tables" / "table-2-ml100k.csv", index_col=["model", "method"])
    ours = study.results.set_index(["dataset", "model", "method", "rule"])["ndcg@20"]
    plain, trimmed = (ours["ml100k", "gmf", "erm", rule] for rule in ("loss", "trimmed"))
    rows = table.loc["GMF"].loc[["ERM", "ERM-RE", "R-CE", "Imprv"]]
    expected = [plain, trimmed, ours["ml100k", "gmf", "rce", "own"], trimmed / plain - 1]
    assert list(rows["ndcg@20"]) == pytest.approx(expected)
    assert list(rows["paper_ndcg@20"]) == pytest.approx([0.0738, 0.0826, 0.0794, 0.1192], abs=1e-4)
    assert table["status"]["CDAE", "ERM"] == table["status"]["GMF", "UDT"] == "not run"


def test_scoring_reachable_targets_only_equals_the_strict_protocol(reproduced, stand_ins):
    table = pd.read_csv(reproduced[1] / "tables" / "table-2-reachable-ml100k.csv", index_col=0)
    options = {"clean": "signal >= 3", "models": "gmf", "rules": "loss", "seeds": 1, "epochs": 2}
    strict = siftrec.bench(stand_ins / "ml100k", **options).results["ndcg@20"].item()
    assert table["gmf"]["ERM"] == pytest.approx(strict)


def test_the_figures_and_discussion_are_written_and_open_again(reproduced):
    files = {path.name for path in reproduced[1].glob("*/*")}
    assert {"figure-1-adressa.pdf", "figure-2-ml100k.svg", "figure-3.svg"} < files
    assert {"table-1.tex", "table-3.md", "ten-epochs.csv", "by-steps.csv"} < files
    assert list(siftrec.load_study(reproduced[1]).experiments) == ["ten-epochs", "by-steps"]


def test_a_finished_reproduction_is_reported_without_torch(reproduced):
    code = "import siftrec, sys; siftrec.load_study('.').show(); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=reproduced[1], check=True)


def test_other_data_is_refused():
    with pytest.raises(SiftrecError, match="no settings for clicks"):
        siftrec.reproduce("denoising", "clicks.csv")


def test_so_is_a_study_with_none_of_the_papers_models(stand_ins):
    with pytest.raises(SiftrecError, match="paper's: gmf, neumf, cdae, lightgcn"):
        siftrec.reproduce("denoising", stand_ins / "ml100k", models="popularity")


def test_the_shipped_means_are_those_of_the_published_logs(real_data):
    logs = pd.read_csv(real_data / "published_runs.csv")
    for (dataset, model, method), runs in logs.groupby(["dataset", "backbone", "method"]):
        rule = {"ERM-RE": "trimmed", "R-CE": "own", "T-CE": "own"}.get(method, "loss")
        key = dataset, model.lower(), method.removesuffix("-RE").replace("-", "").lower(), rule
        means = runs[["R@5", "R@20", "N@5", "N@20"]].mean()
        assert list(published().loc[key]) == pytest.approx(list(means), abs=5.1e-5)
