import json
import subprocess
import sys
from importlib.metadata import version

import pandas as pd
import pytest
from typer.main import get_command

from siftrec.cli.main import COMMANDS, app


@pytest.fixture
def siftrec(run):
    """Runs a command in a folder with a log.csv."""
    run("simulate", "--users", "80", "--items", "50", "--interactions", "1200", "--out", "log.csv")
    return run


def test_inspect(siftrec):
    status, out, notes = siftrec("inspect", "log.csv", "--clean", "dwell >= 10", "--json")
    found = json.loads(out)
    assert (status, found["users"], found["items"], found["interactions"]) == (0, 80, 50, 1200)
    assert "noise" in {finding["kind"] for finding in found["findings"]}
    assert "signal from column 'dwell'" in notes


def test_bench_writes_its_folder_and_prints_the_table(siftrec):
    command = "bench log.csv --model gmf,ease --method tce --seeds 2 --epochs 2 -k 3,10 --jobs 1"
    status, out, notes = siftrec(*command.split(), "--set", "gmf.dim=4", "--out", "study")
    results = pd.read_csv("study/results.csv")
    assert (status, len(results), len(pd.read_csv("study/curves.csv"))) == (0, 5, 8)
    assert f"{results['ndcg@10'].iloc[-1]:.4f}" in out
    assert "Runs 5/5" in notes
    assert siftrec("report", "study")[:2] == (0, out)


def test_a_diverging_run_is_reported_and_sets_the_status(siftrec):
    command = (
        "bench log.csv --model gmf,popularity --set gmf.learning_rate=1e9 --jobs 1 --out study"
    )
    status, _, notes = siftrec(*command.split())
    assert (status, notes.count("diverged")) == (1, 1)
    assert list(pd.read_csv("study/results.csv")["model"]) == ["popularity"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("bench nothing.csv --out study", "No such file"),
        ("bench log.csv --model gfm --out study", "Did you mean 'gmf'?"),
        ("bench log.csv --seeds many --out study", "seeds cannot be 'many'"),
        ("bench log.csv --clean dwell>1e9 --out study", "is empty"),
        ("bench log.csv --rule clean-ndcg --out study", "needs --clean"),
        ("bench log.csv --out .", "holds the input"),
        ("bench log.csv --out log.csv/study", "not a folder"),
        ("simulate --out log.csv", "exists"),
        ("simulate --out log.xlsx", "Name a .csv or .parquet file"),
        ("report .", "not a study's folder"),
        ("reproduce denoizing --out study", "Did you mean 'denoising'?"),
        ("list lightgnc", "Did you mean 'lightgcn'?"),
    ],
)
def test_bad_input_exits_2_with_one_line(siftrec, tmp_path, command, message):
    status, out, notes = siftrec(*command.split())
    assert (status, out, notes.count("\n")) == (2, "", 1)
    assert message in notes
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_list_shows_names_and_explains_options(siftrec):
    assert all(
        name in siftrec("list")[1] for name in ("lightgcn", "drop_rate=0.05", "ml-1m", "own")
    )
    assert "bpr.learning_rate=0.003\n      Adam's step size. Tuned" in siftrec("list", "bpr")[1]


def test_version(siftrec):
    assert siftrec("--version")[:2] == (0, f"{version('siftrec')}\n")


def modules_after(code):
    script = f"import sys; from siftrec.cli.main import app; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_entry_point_imports_nothing_heavy():
    heavy = {"rich", "pydantic", "numpy", "pandas", "scipy", "importlib.metadata"}
    assert not heavy & modules_after("pass")


def test_help_imports_nothing_heavy():
    modules = modules_after("app(['--help'], standalone_mode=False)")
    assert not {"torch", "numba", "numpy", "pandas", "pyarrow"} & modules


def test_a_command_does_not_import_the_others():
    modules = modules_after("app(['inspect', '--help'], standalone_mode=False)")
    loaded = {name for name in modules if name.startswith("siftrec.cli.")}
    assert loaded == {"siftrec.cli.main", "siftrec.cli.flags", "siftrec.cli.data"}


def test_help_lists_every_command(run):
    status, out, _ = run("--help")
    assert status == 0
    assert [name for name in COMMANDS if f" {name} " not in out] == []
    assert "--user" in run("recommend", "-h").out


def test_a_misspelt_command_gets_a_suggestion(run):
    status, _, notes = run("recomend")
    assert status == 2
    assert "Did you mean 'recommend'?" in notes


def test_help_gives_a_default_of_zero_but_none_for_a_switch():
    helps = {flag.name: flag.help for flag in get_command(app).commands["simulate"].params}
    assert helps["seed"].endswith("Default: 0.")
    assert "Default" not in helps["reviews"]


def test_a_tilde_that_the_shell_left_means_home(siftrec, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    siftrec("fit", "log.csv", "--model", "popularity", "--out=~/model")
    assert siftrec("suspects", "~/model", "--out=~/rows.csv")[0] == 0
    assert {path.name for path in (tmp_path / "home").iterdir()} == {"model", "rows.csv"}
    assert not (tmp_path / "~").exists()


def test_an_interrupted_study_says_how_to_go_on(siftrec, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("siftrec.study.execution.tasks.Task.attempt", interrupt)
    status, _, notes = siftrec("bench", "log.csv", "--model", "ease", "--out", "study")
    assert status == 130
    assert notes.endswith("repeat the command to go on.\n")
