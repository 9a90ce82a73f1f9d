"""A real scheduler and two worker processes, all on 127.0.0.1."""

import os
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

import siftrec
from siftrec.common.errors import SiftrecError
from siftrec.testing import planted

distributed = pytest.importorskip("distributed")

import dask  # noqa: E402

from siftrec.study.execution import cluster, dask_worker  # noqa: E402

pytestmark = pytest.mark.usefixtures("no_report")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
WORKER = """
import asyncio, sys, distributed

async def main():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    async with distributed.Worker(sys.argv[1], nthreads=2, memory_limit="3GB", **local) as worker:
        await worker.finished()

asyncio.run(main())
"""
SCRIPT = """
import sys
import siftrec
from siftrec.testing import planted
from beside import Gentle

class Capped(siftrec.Method):
    class Config(siftrec.Options):
        cap: float = 0.5
        "The largest loss."

    def objective(self, losses, labels):
        return losses.clamp(max=self.config.cap).mean()

options = dict(models="gmf", methods=[Capped, Gentle], seeds=1, epochs=2, settings=["capped.cap=1"])
there = siftrec.bench(planted(), scheduler=sys.argv[1], **options).results
print(len(there), there.equals(siftrec.bench(planted(), jobs=1, **options).results))
"""
BESIDE = """
import siftrec

class Gentle(siftrec.Method):
    def objective(self, losses, labels):
        return losses.sqrt().mean()
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Workers have two threads each, and a folder of their own."""
    folder = tmp_path_factory.mktemp("workers")
    with (
        distributed.LocalCluster(
            n_workers=0, scheduler_kwargs={"dashboard": False}, **LOOPBACK
        ) as c,
        distributed.Client(c, set_as_default=False) as client,
    ):
        start = [sys.executable, "-c", WORKER, c.scheduler_address]
        workers = [subprocess.Popen(start, cwd=folder, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=300)
            yield client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.fixture
def bench(client):
    def run(out=None, **options):
        defaults = {"models": "gmf", "seeds": 1, "epochs": 2, "scheduler": client.scheduler.address}
        return siftrec.bench(planted(), out, **defaults | options)

    return run


@pytest.fixture
def requests(monkeypatch):
    """Each request of a worker is passed to the functions in this list, and then answered."""
    listeners, answer = [], cluster.ClusterPool._answer

    def overheard(self, sender, queue, request, arguments):
        for listener in listeners:
            listener(request, sender)
        answer(self, sender, queue, request, arguments)

    monkeypatch.setattr(cluster.ClusterPool, "_answer", overheard)
    return listeners


def test_nothing_listens_beyond_this_machine(client):
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [s for p in processes for s in p.net_connections() if s.status == psutil.CONN_LISTEN]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}


def test_results_equal_a_local_runs_and_data_is_sent_to_each_worker_once(bench, client, requests):
    counts = Counter()
    requests.append(lambda request, _: counts.update([request]))
    options = {"models": "gmf,cdae,ease", "methods": "tce", "seeds": 2, "tune": 2}
    there, here = bench(**options), bench(**options, scheduler=None, jobs=1)
    assert there.results.equals(here.results)
    assert there.manifest.datasets == here.manifest.datasets
    assert counts["data"] == 2
    assert list(client.run(lambda: len(dask_worker._data)).values()) == [0, 0]


def test_variants_get_their_base_through_the_command(bench):
    options = {"models": "cf2-p", "methods": "cf-rand"}
    there, here = bench(**options), bench(**options, scheduler=None, jobs=1)
    assert there.curves.drop(columns="seconds").equals(here.curves.drop(columns="seconds"))
    assert there.runs["failure"].isna().tolist() == [True] * 3


def test_two_tasks_on_one_workers_threads_do_not_disturb_each_other(bench, client, monkeypatch):
    submit, worker = distributed.Client.submit, min(client.nthreads())
    monkeypatch.setattr(
        distributed.Client, "submit", lambda *a, **k: submit(*a, **k, workers=[worker])
    )
    options = {"models": "cdae", "seeds": 2, "epochs": 40}
    assert bench(**options).results.equals(bench(**options, scheduler=None, jobs=1).results)


def test_classes_from_a_script_and_a_file_beside_it(client, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "beside.py").write_text(BESIDE)
    script = [sys.executable, tmp_path / "script.py", client.scheduler.address]
    assert subprocess.check_output(script, text=True).split() == ["3", "True"]


def test_the_examples_run_on_workers_that_do_not_have_their_files(bench, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    from new_method import Wary
    from new_model import Nearby

    options = {"models": [Nearby], "methods": [Wary], "settings": {"wary.caution": 0.5}}
    there = bench(**options).results
    assert there[["model", "method"]].to_numpy().tolist() == [["nearby", "erm"], ["nearby", "wary"]]
    assert there.equals(bench(**options, scheduler=None, jobs=1).results)


def test_the_workers_hardware_counts(bench, monkeypatch):
    monkeypatch.setattr("siftrec.common.memory.available", lambda: 1)
    assert len(bench(models="ease").results) == 1
    with pytest.raises(SiftrecError, match=r"needs about .* and 3\.\d GB is free"):
        bench(settings={"gmf.dim": 1_000_000})


def test_workers_with_other_code_are_refused(bench, monkeypatch, tmp_path):
    monkeypatch.setattr(dask_worker, "code_fingerprint", lambda: "edited")
    with pytest.raises(SiftrecError, match=r"worker at tcp://127\.0\.0\.1:\d+ has other code"):
        bench(tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_a_scheduler_that_does_not_answer_and_a_missing_extra(monkeypatch):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": 0.2}):
        closed.bind(("127.0.0.1", 0))
        options = {"models": "ease", "scheduler": "{}:{}".format(*closed.getsockname())}
        with pytest.raises(SiftrecError, match="No Dask scheduler answers at 127"):
            siftrec.bench(planted(), **options)
        monkeypatch.delitem(sys.modules, cluster.__name__)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(SiftrecError, match="pip install distributed"):
            siftrec.bench(planted(), **options)


def test_ctrl_c_stops_the_runs_on_the_workers(bench, client, requests, tmp_path):
    def interrupt(*_):
        assert time.monotonic() < deadline
        if len(list(tmp_path.glob("store/*.checkpoint"))) == 2:
            assert [len(keys) for keys in client.processing().values()] == [1, 1]
            raise KeyboardInterrupt

    requests.append(interrupt)
    deadline = time.monotonic() + 120
    with pytest.raises(KeyboardInterrupt):
        bench(tmp_path, epochs=10**6, seeds=2, checkpoint_every=0)
    while any(client.run(lambda dask_worker: len(dask_worker.active_threads)).values()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_workers_run_goes_on_from_its_checkpoint(bench, client, requests):
    """This comes last, as it leaves one worker."""
    pids, writes = client.run(os.getpid), Counter()

    def kill_its_worker(request, sender):
        writes[sender.task.seed] += request == "write"
        if (request, sender.task.seed, writes[0]) == ("write", 0, 4):
            (worker,) = (w for w, keys in client.processing().items() if sender.future.key in keys)
            psutil.Process(pids[worker]).kill()

    requests.append(kill_its_worker)
    options = {"seeds": 2, "epochs": 7, "methods": "erm"}
    there = bench(**options, checkpoint_every=0)
    assert there.results.equals(bench(**options, scheduler=None, jobs=1).results)
    assert len(client.nthreads()) == 1
    # Six checkpoints and the outcome. The run that was moved saves where it began once more.
    assert writes == {0: 8, 1: 7}
