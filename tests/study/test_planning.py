import sys
from io import StringIO

import pytest
from rich.console import Console

import siftrec
from siftrec.cli.main import main
from siftrec.common import console
from siftrec.common.errors import SiftrecError
from siftrec.learned.training.isolation import check_device
from siftrec.study import runner
from siftrec.study.arms import Arm
from siftrec.study.execution import local, workers
from siftrec.study.execution.local import estimate_memory
from siftrec.study.execution.pool import resolve_device
from siftrec.study.options import StudyOptions
from siftrec.study.planning.plan import Plan
from siftrec.study.storage.store import Store
from siftrec.testing import planted

pytestmark = pytest.mark.usefixtures("no_report")


def bench(out=None, **options):
    defaults = {"models": "gmf", "seeds": 2, "epochs": 2, "jobs": 1}
    return siftrec.bench(planted(), out, **defaults | options)


def runs_of(folder, **options):
    plan = Plan(Arm(planted(), StudyOptions(**options)), Store(folder))
    return [task for tasks in plan.runs.values() for task in tasks]


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_repeating_a_finished_study_trains_nothing(tmp_path, epochs):
    options = {"models": "gmf,cf2-p", "methods": "tce,cf-none", "tune": 1}
    first = bench(tmp_path, **options)
    assert len(first.runs) == 10
    epochs.clear()
    assert bench(tmp_path, **options, checkpoint_every=5).runs.equals(first.runs)
    assert set(bench(tmp_path, **options, dry_run=True)["status"]) == {"done"}
    assert not epochs


def test_a_dry_run_says_what_is_left_and_changes_nothing(tmp_path, epochs):
    assert list(bench(tmp_path / "new", dry_run=True)["status"]) == ["to do"] * 2
    assert (contents(tmp_path), epochs) == ({}, [])
    taken, before = bench(tmp_path).runs["seconds"], contents(tmp_path)
    epochs.clear()
    table = bench(tmp_path, seeds=3, methods="deca", dry_run=True).set_index("task")
    assert list(table["status"]) == ["done"] * 2 + ["to do"] * 4
    assert table["seconds"]["planted: gmf with erm, seed 2"] == pytest.approx(taken.mean())
    assert list(table["seconds"].isna()) == [False] * 3 + [True] * 3
    time = console.duration(taken.mean())
    assert f"Measured on other seeds, 1 of them need {time} of" in table.attrs["total"]
    assert (contents(tmp_path), epochs) == (before, [])


def test_runs_are_not_done_while_their_tuning_is_not(tmp_path):
    bench(tmp_path, tune=1)
    table = bench(tmp_path, tune=2, dry_run=True)
    assert list(table["status"]) == ["begun", "to do", "to do"]


def test_the_command_prints_a_dry_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    siftrec.simulate(users=60, items=40, interactions=900).to_csv("log.csv", index=False)
    command = "siftrec bench log.csv --model gmf,ease --seeds 2 --jobs 2 --dry-run --out study"
    monkeypatch.setattr(sys, "argv", command.split())
    with pytest.raises(SystemExit, match="0"):
        main()
    out, notes = capsys.readouterr()
    assert out.splitlines()[-1].split() == ["to", "do", "0.6", "GB", "log:", "ease"]
    assert "2 at a time, in up to 1.2 GB. Times are shown once" in notes
    assert not (tmp_path / "study").exists()


def test_the_longest_runs_go_first(epochs):
    bench(methods="tce,deca", seeds=1, epochs=1)
    assert [method for method, *_ in epochs] == ["deca", "tce", "erm"]


def test_workers_are_as_many_as_cores_and_memory_allow(tmp_path, monkeypatch):
    runs = runs_of(tmp_path, models="gmf,bpr", seeds=5, settings={"bpr.dim": 100_000})
    small, large = runs[0], runs[-1]
    monkeypatch.setattr(local.loky, "cpu_count", lambda: 4)
    for free, width in ((100, 4), (3.5, 3), (0.5, 1)):
        monkeypatch.setattr(local.memory, "available", lambda n=free: n * estimate_memory(small))
        assert local.Machine().count_workers(runs) == width
    pool = local.ProcessPool(Store(tmp_path), 3, estimate_memory(large) + estimate_memory(small))
    pool.busy[0] = large, None, None
    assert (pool.has_room(small), pool.has_room(large)) == (True, False)
    pool.close()


def test_without_a_terminal_each_finished_task_gets_a_line(capsys):
    bench(models="gmf,ease", seeds=1, settings={"gmf.learning_rate": 1e9})
    lines = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Runs")]
    assert lines == [
        "Runs 1/2: planted: gmf with erm, seed 0 failed",
        "Runs 2/2: planted: ease done",
    ]


def test_a_terminal_has_a_bar_for_the_stage_and_for_each_running_task(tmp_path, monkeypatch):
    terminal = Console(force_terminal=True, file=StringIO())
    monkeypatch.setattr(console, "_get_console", lambda: terminal)
    first, second = runs_of(tmp_path, models="gmf", seeds=2)
    with console.progress_bars(estimates=False) as display:
        bars = workers.TaskBars(display, "Runs", 2)
        bars.show_share(first, 0.1)
        bars.show_share(second, 0.5)
        bars.show_end(first, "It diverged.")
        shown = [(bar.description.strip(), bar.percentage) for bar in display.tasks]
    assert shown == [("Runs 1/2, 1 failed", 50), (second.label, 50)]


def test_without_torch_there_is_no_gpu(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert [resolve_device(wanted) for wanted in ("cpu", "auto")] == ["cpu", "cpu"]
    with pytest.raises(SiftrecError, match=r"siftrec\[neural\]"):
        resolve_device("cuda")


def test_the_manifest_lists_only_installed_libraries(monkeypatch):
    monkeypatch.setattr(runner, "LIBRARIES", ("numpy", "not-installed"))
    assert list(bench(models="ease").manifest.versions) == ["python", "numpy"]


def test_auto_is_cuda_where_there_is_one():
    assert [check_device("auto", lambda has=has: has) for has in (True, False)] == ["cuda", "cpu"]
    assert check_device("cpu", lambda: True) == "cpu"
    with pytest.raises(SiftrecError, match="no CUDA device"):
        check_device("cuda", lambda: False)


def test_auto_shares_the_runs_of_the_device_that_it_finds(tmp_path, epochs):
    found = bench(tmp_path, device="auto").manifest.options["device"]
    bench(tmp_path, device=found)
    assert (found, len(epochs)) == (check_device("auto"), 4)
