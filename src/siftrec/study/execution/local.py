"""Running tasks on this machine: in the command's own process, or side by side in others."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from tempfile import TemporaryDirectory

import loky
import numpy as np

from siftrec.common import memory
from siftrec.learned.training.isolation import check_device
from siftrec.learned.training.loop import Progress
from siftrec.study.execution import lifeline
from siftrec.study.execution.estimates import WORKER_MEMORY, bytes_for, guessed_seconds
from siftrec.study.execution.pool import Pool, Work
from siftrec.study.execution.tasks import Task
from siftrec.study.storage.store import Store

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
START_UP = 3  # seconds


class Machine:
    memory = None

    def device(self, wanted: str) -> str:
        return check_device(wanted)

    def width(self, tasks: Sequence[Task]) -> int:
        options = tasks[0].options
        # Yardsticks on small data are done before a worker has started.
        slow = [t for t in tasks if t.recipe.has_epochs or guessed_seconds(t) > START_UP]
        cores = 1 if options.device == "cuda" else loky.cpu_count()
        fitting = np.searchsorted(np.cumsum(sorted(map(bytes_for, slow))), memory.available())
        return min(options.jobs or max(min(cores, int(fitting)), 1), len(tasks))

    def pool(self, tasks: Sequence[Task], store: Store) -> Pool:
        if (width := self.width(tasks)) == 1:
            return InProcess(store)
        return Processes(store, width, np.inf if tasks[0].options.jobs else memory.available())


class InProcess:
    width = 1

    def __init__(self, store: Store) -> None:
        self.store = store
        self.ended: list[tuple[Task, str | None]] = []

    def has_room(self, task: Task) -> bool:
        return not self.ended

    def start(self, task: Task, work: Work, progress: Progress) -> None:
        self.ended.append((task, work(self.store, progress)))

    def finished(self) -> list[tuple[Task, str | None]]:
        ended, self.ended = self.ended, []
        return ended

    def close(self) -> None:
        pass


class Processes:
    """Each worker is an executor of its own, because a worker's death breaks its whole executor."""

    def __init__(self, store: Store, width: int, room: float) -> None:
        self.store, self.width, self.room = store, width, room
        self.workers: dict[int, loky.ProcessPoolExecutor] = {}
        self.busy: dict[int, tuple[Task, Future, Progress]] = {}
        self.scratch = TemporaryDirectory(ignore_cleanup_errors=True)
        self.shares_file = Path(self.scratch.name, "shares")
        self.shares = np.memmap(self.shares_file, np.float64, "w+", shape=width)

    def has_room(self, task: Task) -> bool:
        if not 0 < len(self.busy) < self.width:
            return not self.busy
        running = [task, *(other for other, _, _ in self.busy.values())]
        idle = max(len(self.workers) - len(running), 0)
        return sum(map(bytes_for, running)) + idle * WORKER_MEMORY <= self.room

    def start(self, task: Task, work: Work, progress: Progress) -> None:
        slot = min(set(range(self.width)) - set(self.busy))
        if slot not in self.workers:
            self.workers[slot] = loky.ProcessPoolExecutor(
                1, env=ONE_THREAD, initializer=lifeline.start, initargs=[os.getpid()]
            )
        self.shares[slot] = np.nan
        try:
            future = self.workers[slot].submit(_work, work, self.store, self.shares_file, slot)
        except loky.BrokenProcessPool:  # It was killed while it waited.
            del self.workers[slot]
            self.start(task, work, progress)
        else:
            self.busy[slot] = task, future, progress

    def finished(self) -> Iterator[tuple[Task, str | None]]:
        wait([future for _, future, _ in self.busy.values()], 0.25, FIRST_COMPLETED)
        for slot, (task, future, progress) in list(self.busy.items()):
            if not np.isnan(share := self.shares[slot]):
                progress(float(share))
            if future.done():
                del self.busy[slot]
                yield task, _failure(future)

    def close(self) -> None:
        for worker in self.workers.values():
            worker.shutdown(kill_workers=True)
        self.scratch.cleanup()


def _work(work: Work, store: Store, shares_file: Path, slot: int) -> str | None:
    shares = np.memmap(shares_file, np.float64)
    return work(store, lambda share: shares.put(slot, share))


def _failure(future: Future) -> str | None:
    if not isinstance(error := future.exception(), loky.BrokenProcessPool):
        return str(error) if error else future.result()
    status = re.search(r"workers are {(.+)}", str(error))
    return f"Its process died{f' with {status[1]}' if status else ''}, often for lack of memory."
