import sys
from types import SimpleNamespace

import pytest

import siftrec
from siftrec.cli.main import main
from siftrec.common.console import progress_bars
from siftrec.common.errors import SiftrecError
from siftrec.learned.training.isolation import check_device
from siftrec.study.execution import board, local
from siftrec.study.execution.estimates import Pace, bytes_for, wall_seconds
from siftrec.study.options import StudyOptions
from siftrec.study.planning.plan import Arm, Plan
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
    assert table["seconds"]["planted: gmf with deca, seed 2"] > taken.mean()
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
    assert out.splitlines()[-1].split() == ["to", "do", "0:00:00", "0.6", "GB", "log:", "ease"]
    assert "2 at a time, and up to 1.2 GB" in notes
    assert not (tmp_path / "study").exists()


def test_the_longest_runs_go_first(epochs):
    bench(methods="tce,deca", seeds=1, epochs=1)
    assert [method for method, *_ in epochs] == ["deca", "tce", "erm"]


def test_workers_are_as_many_as_cores_and_memory_allow(tmp_path, monkeypatch):
    runs = runs_of(tmp_path, models="gmf,bpr", seeds=5, settings={"bpr.dim": 100_000})
    small, large = runs[0], runs[-1]
    monkeypatch.setattr(local.loky, "cpu_count", lambda: 4)
    for free, width in ((100, 4), (3.5, 3), (0.5, 1)):
        monkeypatch.setattr(local.memory, "available", lambda n=free: n * bytes_for(small))
        assert local.Machine().width(runs) == width
    pool = local.Processes(Store(tmp_path), 3, bytes_for(large) + bytes_for(small))
    pool.busy[0] = large, None, None
    assert (pool.has_room(small), pool.has_room(large)) == (True, False)
    pool.close()


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """A board for three seeds of two methods, and a way to let one of its runs get on."""
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(board, "monotonic", lambda: clock.now)

    def watch(width=1, resumed=(), **options):
        runs = runs_of(tmp_path, models="gmf", methods="erm,tce", seeds=3, **options)
        keys = {runs[place].key for place in resumed}
        shown = board.Board(progress_bars(), "Runs", runs, Pace(), lambda: width, keys)

        def run(place, seconds, share=1, start=1e-9):
            shown.advance(runs[place], start)
            clock.now += seconds
            shown.advance(runs[place], share)
            if share == 1:
                shown.finish(runs[place], None)

        return shown, run

    return watch


def test_the_time_left_follows_each_methods_own_pace(watched):
    shown, run = watched(width=2)
    run(0, 10)
    run(3, 100)
    assert shown.seconds_left() == pytest.approx(100 + 10)
    # Patience would end this run at 40 seconds, but its like took 100.
    run(4, 20, share=0.5)
    assert shown.seconds_left() == pytest.approx(80 + 10 + 10)


@pytest.mark.parametrize("epochs", [None, 50])
def test_only_a_run_of_fixed_length_can_show_in_mid_run_that_it_is_quick(watched, epochs):
    shown, run = watched(epochs=epochs)
    for place in range(3):
        run(place, 100)
    guessed = shown.seconds_left()
    run(3, 5, share=0.5)
    assert guessed >= 300
    assert shown.seconds_left() == pytest.approx(5 + 10 + 10 if epochs else guessed - 5)


def test_a_run_that_outlasts_its_like_lengthens_those_that_wait(watched):
    shown, run = watched()
    for place in range(4):
        run(place, 10)
    run(4, 45, share=0.5)
    assert shown.seconds_left() == pytest.approx(45 + (10 + 90) / 2)


def test_the_rest_of_a_resumed_run_is_not_taken_for_a_whole_one(watched):
    shown, run = watched(resumed=[4])
    for place in range(4):
        run(place, 100)
    run(4, 4, start=0.9, share=0.9)
    assert shown.seconds_left() == pytest.approx(6 + 100)
    run(4, 6)
    assert shown.seconds_left() == pytest.approx(100)


def test_a_last_round_with_idle_workers_takes_as_long_as_a_full_one():
    assert wall_seconds([60] * 17, 16) == 120
    assert wall_seconds([10, 30], 2, running=[25]) == 35


def test_auto_is_cuda_where_there_is_one():
    assert [check_device("auto", lambda has=has: has) for has in (True, False)] == ["cuda", "cpu"]
    assert check_device("cpu", lambda: True) == "cpu"
    with pytest.raises(SiftrecError, match="no CUDA device"):
        check_device("cuda", lambda: False)


def test_auto_shares_the_runs_of_the_device_that_it_finds(tmp_path, epochs):
    found = bench(tmp_path, device="auto").manifest.options["device"]
    bench(tmp_path, device=found)
    assert (found, len(epochs)) == (check_device("auto"), 4)
