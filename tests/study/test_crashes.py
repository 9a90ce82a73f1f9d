import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

import siftrec
from siftrec.common.errors import SiftrecError
from siftrec.learned.training.loop import Loop
from siftrec.study.arms import Arm
from siftrec.study.execution import tasks
from siftrec.study.options import StudyOptions
from siftrec.study.runner import run_study
from siftrec.study.storage import store
from siftrec.study.storage.folder import Folder
from siftrec.study.storage.manifest import Manifest
from siftrec.testing import planted

pytestmark = pytest.mark.usefixtures("no_report")
OPTIONS = {"models": "gmf", "seeds": 1, "epochs": 5, "jobs": 1}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and process groups")


def bench(out=None, **options):
    return siftrec.bench(planted(), out, **OPTIONS | options)


def interrupted(monkeypatch, out, **options):
    """A study stopped as its fourth epoch begins."""
    run_epoch = Loop.run_epoch

    def stop(loop):
        if loop.run.epoch == 3:
            raise KeyboardInterrupt
        run_epoch(loop)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "run_epoch", stop)
        with pytest.raises(KeyboardInterrupt):
            bench(out, **options)
    return list(out.glob("store/*.checkpoint"))


@pytest.mark.parametrize(("is_damaged", "trained"), [(False, [3, 4]), (True, [0, 1, 2, 3, 4])])
def test_a_run_goes_on_from_its_checkpoint(tmp_path, monkeypatch, epochs, is_damaged, trained):
    whole = bench()
    (checkpoint,) = interrupted(monkeypatch, tmp_path, checkpoint_every=0)
    if is_damaged:
        checkpoint.write_bytes(checkpoint.read_bytes()[:-99])
    assert list(bench(tmp_path, dry_run=True)["status"]) == ["begun"]
    epochs.clear()
    resumed = bench(tmp_path)
    assert [epoch for *_, epoch in epochs] == trained
    assert resumed.results.equals(whole.results)
    assert resumed.curves.drop(columns="seconds").equals(whole.curves.drop(columns="seconds"))
    assert resumed.curves["seconds"].is_monotonic_increasing
    assert not checkpoint.exists()


def test_a_users_own_class_is_never_resumed(tmp_path, monkeypatch):
    class Counting(siftrec.Rule):
        def score(self, evidence):
            return 0

    assert not interrupted(monkeypatch, tmp_path, rules=[Counting], checkpoint_every=0)


@pytest.mark.parametrize(("cost", "saved_at"), [(0, [60, 120, 180, 240]), (6, [60, 266])])
def test_checkpoints_are_a_minute_apart_or_as_far_as_their_cost_asks(monkeypatch, cost, saved_at):
    now, saves = [0], []
    monkeypatch.setattr(tasks, "monotonic", lambda: now[0])

    def save(state):
        saves.append(now[0])
        now[0] += cost

    timer = tasks.Checkpointer(save, None)
    while now[0] < 290:
        now[0] += 1
        timer(dict)
    assert saves == saved_at


def test_a_full_disk_fails_only_the_run_that_meets_it(tmp_path, monkeypatch, epochs):
    replacing, outcomes = store.replacing, []

    def full(path):
        outcomes.extend([path] * (path.suffix == ".npz"))
        if path.suffix == ".checkpoint" or outcomes == [path]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replacing(path)

    monkeypatch.setattr(store, "replacing", full)
    failed, finished = bench(tmp_path, seeds=2, checkpoint_every=0).runs["failure"].fillna("")
    assert (failed, finished) == (f"Cannot write in {tmp_path}/store: No space left on device.", "")
    assert bench(tmp_path, seeds=2).runs["failure"].isna().all()
    assert len(epochs) == 3 * 5


def test_a_failure_in_an_experiment_counts_as_the_studys(tmp_path):
    good, bad = (StudyOptions(**OPTIONS, settings={"gmf.learning_rate": r}) for r in (0.1, 1e9))
    bad = bad.model_copy(update={"models": ("gmf", "ease")})
    run_study([Arm(planted(), good)], tmp_path, Manifest(), {"fast": [Arm(planted(), bad)]})
    (failure,) = Folder(tmp_path).list_failures()
    assert failure.startswith("fast: planted: gmf with erm failed (seed 0). Training diverged")


def test_what_a_kill_leaves_before_the_first_manifest_is_cleared(tmp_path):
    (tmp_path / ".siftrec-abc").mkdir()
    (tmp_path / ".siftrec-abc" / "manifest.json").write_text("{")
    (tmp_path / ".lock").touch()
    bench(tmp_path)
    (tmp_path / "store" / ".siftrec-def").mkdir()
    bench(tmp_path)
    assert not list(tmp_path.rglob(".siftrec-*"))


@contextmanager
def command(*arguments):
    process = subprocess.Popen(
        [sys.executable, "-m", "siftrec", "bench", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def until(condition, process=None):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        assert not process or process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@posix_only
@pytest.mark.parametrize("is_ctrl_c", [True, False])
def test_a_stopped_command_frees_its_folder_and_leaves_no_worker(tmp_path, is_ctrl_c):
    log, out = tmp_path / "log.csv", tmp_path / "study"
    siftrec.simulate(users=80, items=50, interactions=1200).to_csv(log, index=False)
    endless = "--model gmf --seeds 2 --epochs 1000000 --jobs 2 --checkpoint-every 0.1"
    with command(log, "--out", out, *endless.split()) as process:
        until(lambda: len(list(out.glob("store/*.checkpoint"))) == 2, process)
        with pytest.raises(SiftrecError, match="Another siftrec command is using"):
            bench(out)
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT) if is_ctrl_c else process.kill()
        until(lambda: all(map(is_gone, children)))
        assert len(children) >= 2
        if is_ctrl_c:
            notes = process.stderr.read()
            assert (process.wait(), "Traceback" in notes) == (130, False)
            assert notes.endswith("repeat the command to go on.\n")
    assert len(bench(out).results) == 1


@posix_only
def test_a_study_killed_in_mid_run_ends_with_the_same_results(tmp_path, epochs):
    log, out = tmp_path / "log.parquet", tmp_path / "study"
    siftrec.simulate(users=80, items=50, interactions=1200, reviews=True).to_parquet(log)
    options = {"models": "cf2-p", "methods": "dcf,udt,decap,cf-hard", "seeds": 1, "epochs": 6}
    flags = "--model cf2-p --method dcf,udt,decap,cf-hard --seeds 1 --epochs 6 --jobs 1"
    whole, n_epochs = siftrec.bench(log, jobs=1, **options), len(epochs)
    for finished in (1, 3):
        with command(log, "--out", out, *flags.split(), "--checkpoint-every", 0) as process:
            until(lambda n=finished: len(list(out.glob("store/*.npz"))) >= n, process)
            old = set(out.glob("store/*.checkpoint"))
            until(lambda old=old: set(out.glob("store/*.checkpoint")) - old, process)
    epochs.clear()
    assert siftrec.bench(log, out, jobs=1, **options).results.equals(whole.results)
    assert 0 < len(epochs) < n_epochs
    assert not [*out.glob("store/*.checkpoint"), *out.rglob(".siftrec-*")]
