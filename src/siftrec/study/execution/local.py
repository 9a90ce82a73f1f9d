"""Run tasks on this machine, in the command's own process or in parallel worker processes."""

import gc
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from tempfile import TemporaryDirectory

import loky
import numpy as np

from siftrec.common import memory
from siftrec.models.options import Progress
from siftrec.study.execution import worker_setup
from siftrec.study.execution.pool import WorkerPool, estimate_cost
from siftrec.study.execution.tasks import Task
from siftrec.study.storage.store import Store

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
WORKER_START = 3  # seconds
WORKER_MEMORY = 600e6  # bytes of a Python process that has loaded PyTorch and Numba
BYTES_PER_ROW = 100


def estimate_memory(task: Task) -> float:
    """Estimate the bytes that a worker process needs for the task."""
    train = task.parts.train
    return WORKER_MEMORY + BYTES_PER_ROW * len(train) + task.recipe.memory(train)


class Machine:
    memory: float | None = None
    has_cuda: bool | None = None

    def count_workers(self, tasks: Sequence[Task]) -> int:
        options = tasks[0].options
        # A closed-form model on small data finishes sooner than a worker can start.
        slow = [t for t in tasks if t.recipe.has_epochs or estimate_cost(t) > WORKER_START]
        cores = 1 if options.device == "cuda" else loky.cpu_count()
        fitting = np.searchsorted(np.cumsum(sorted(map(estimate_memory, slow))), memory.available())
        return min(options.jobs or max(min(cores, int(fitting)), 1), len(tasks))

    def open_pool(self, tasks: Sequence[Task], store: Store) -> WorkerPool:
        if (size := self.count_workers(tasks)) == 1:
            return InProcessPool(store)
        return ProcessPool(store, size, np.inf if tasks[0].options.jobs else memory.available())


class InProcessPool:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.ended: list[tuple[Task, str | None]] = []

    def has_room(self, task: Task) -> bool:
        return not self.ended

    def start(self, task: Task, progress: Progress) -> None:
        self.ended.append((task, task.attempt(self.store, progress)))

    def collect(self) -> list[tuple[Task, str | None]]:
        ended, self.ended = self.ended, []
        return ended

    def close(self) -> None:
        pass


class ProcessPool:
    """Each worker has its own executor, because a worker that dies breaks its whole executor."""

    def __init__(self, store: Store, size: int, free_memory: float) -> None:
        self.store, self.size, self.free_memory = store, size, free_memory
        self.workers: dict[int, loky.ProcessPoolExecutor] = {}
        self.busy: dict[int, tuple[Task, Future, Progress]] = {}
        self.scratch = TemporaryDirectory(ignore_cleanup_errors=True)
        self.shares_file = Path(self.scratch.name, "shares")
        self.shares = np.memmap(self.shares_file, np.float64, "w+", shape=size)

    def has_room(self, task: Task) -> bool:
        if not 0 < len(self.busy) < self.size:
            return not self.busy
        running = [task, *(other for other, _, _ in self.busy.values())]
        idle = max(len(self.workers) - len(running), 0)
        return sum(map(estimate_memory, running)) + idle * WORKER_MEMORY <= self.free_memory

    def start(self, task: Task, progress: Progress) -> None:
        slot = min(set(range(self.size)) - set(self.busy))
        if slot not in self.workers:
            self.workers[slot] = loky.ProcessPoolExecutor(
                1, env=ONE_THREAD, initializer=worker_setup.initialise, initargs=[os.getpid()]
            )
        self.shares[slot] = np.nan
        try:
            future = self.workers[slot].submit(_run, task, self.store, self.shares_file, slot)
        except loky.BrokenProcessPool:  # The worker was killed while it was idle.
            del self.workers[slot]
            self.start(task, progress)
        else:
            self.busy[slot] = task, future, progress

    def collect(self) -> Iterator[tuple[Task, str | None]]:
        wait([future for _, future, _ in self.busy.values()], 0.25, FIRST_COMPLETED)
        for slot, (task, future, progress) in list(self.busy.items()):
            if not np.isnan(share := self.shares[slot]):
                progress(float(share))
            if future.done():
                del self.busy[slot]
                yield task, _describe_failure(future)

    def close(self) -> None:
        for worker in self.workers.values():
            worker.shutdown(kill_workers=True)
        self.scratch.cleanup()


def _run(task: Task, store: Store, shares_file: Path, slot: int) -> str | None:
    if not gc.isenabled():  # The imports are done, and their objects need never be collected.
        gc.freeze()
        gc.enable()
    shares = np.memmap(shares_file, np.float64)
    return task.attempt(store, lambda share: shares.put(slot, share))


def _describe_failure(future: Future) -> str | None:
    if not isinstance(error := future.exception(), loky.BrokenProcessPool):
        return str(error) if error else future.result()
    status = re.search(r"workers are {(.+)}", str(error))
    return f"Its process died{f' with {status[1]}' if status else ''}, often for lack of memory."
