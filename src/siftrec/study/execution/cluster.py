"""The client side of a Dask cluster, which submits tasks and serves their data and files."""

import pickle
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import uuid4

import cloudpickle  # type: ignore[import-untyped]
from distributed import Client, Future, KilledWorker, Queue

from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.data.split import Parts
from siftrec.models.options import Progress
from siftrec.study.execution import dask_worker
from siftrec.study.execution.pool import WorkerPool
from siftrec.study.execution.tasks import Task
from siftrec.study.storage.store import Store

INSTALLED = {"site-packages", "dist-packages"}


class Cluster:
    def __init__(self, address: str) -> None:
        self.address = address
        self.names: dict[Parts, str] = {}
        try:
            self.client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SiftrecError(
                f"No Dask scheduler answers at {address} ({str(error).rstrip('.')}). Start one "
                "with `dask scheduler`, and give the address that it prints."
            ) from None
        with ExitStack() as on_failure, self.explain_lost_scheduler():
            on_failure.enter_context(closing(self.client))
            _, gpus, memories = zip(*self._describe_workers(), strict=True)
            on_failure.pop_all()
        self.has_cuda: bool | None = all(gpus)
        self.memory: float | None = min(memories)

    def count_workers(self, tasks: Sequence[Task]) -> int:
        """A worker runs one task at a time, because the runs in one process take turns."""
        return min(len(self.client.nthreads()) or 1, tasks[0].options.jobs or sys.maxsize)

    def open_pool(self, tasks: Sequence[Task], store: Store) -> WorkerPool:
        with self.explain_lost_scheduler():
            return ClusterPool(self, tasks, store)

    def close(self) -> None:
        with closing(self.client), suppress(OSError):
            if self.client.status == "running":
                self.client.run(dask_worker.forget, list(self.names.values()), on_error="ignore")

    @contextmanager
    def explain_lost_scheduler(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError):
                raise
            raise SiftrecError(
                f"The scheduler at {self.address} was lost. Finished runs are kept: repeat the "
                "command to go on."
            ) from None

    def _describe_workers(self) -> list[tuple[str, bool, int]]:
        if not self.client.nthreads():
            note(f"Waiting for a worker to join the scheduler at {self.address}.")
            self.client.wait_for_workers(1)
        described = self.client.run(dask_worker.describe, on_error="return")
        for address, facts in described.items():
            if isinstance(facts, BaseException):
                raise SiftrecError(
                    f"The worker at {address} cannot run siftrec ({facts}). Install the same "
                    "version there as here."
                )
            if facts[0] != dask_worker.fingerprint():
                raise SiftrecError(f"The worker at {address} {dask_worker.OTHER_CODE}")
        return list(described.values())


@dataclass
class Submitted:
    task: Task
    future: Future
    progress: Progress
    replies: dict[str, Queue] = field(default_factory=dict)
    """There is a queue for each attempt, because Dask restarts a task whose worker dies."""


class ClusterPool:
    def __init__(self, cluster: Cluster, tasks: Sequence[Task], store: Store) -> None:
        self.cluster, self.client, self.tasks, self.store = cluster, cluster.client, tasks, store
        self.inbox, self.size = Queue(client=self.client), cluster.count_workers(tasks)
        self.busy: dict[str, Submitted] = {}

    def has_room(self, task: Task) -> bool:
        return len(self.busy) < self.size

    def start(self, task: Task, progress: Progress) -> None:
        arguments = _pickle_task(task, self.cluster.names), self.inbox.name, task.key
        with self.cluster.explain_lost_scheduler():
            future = self.client.submit(
                dask_worker.run, *arguments, dask_worker.fingerprint(), pure=False
            )
        self.busy[task.key] = Submitted(task, future, progress)

    def collect(self) -> list[tuple[Task, str | None]]:
        with self.cluster.explain_lost_scheduler():
            requests = self.inbox.get(batch=True)
            for key, *request in requests:
                if key in self.busy:
                    self._answer(self.busy[key], *request)
            ended = [self.busy.pop(k) for k, each in list(self.busy.items()) if each.future.done()]
            if not (requests or ended):
                time.sleep(dask_worker.POLL)
            self.size = self.cluster.count_workers(self.tasks)
            return [(each.task, _describe_failure(_release(each))) for each in ended]

    def close(self) -> None:
        with suppress(SiftrecError), self.cluster.explain_lost_scheduler():
            self.client.cancel([_release(each) for each in self.busy.values()])
            _close_queue(self.inbox)

    def _answer(self, sender: Submitted, queue: str, request: str, arguments: Sequence) -> None:
        if request == "progress":
            sender.progress(*arguments)
            return
        serve = self._dump_data if request == "data" else getattr(self.store, request)
        try:
            reply: list[Any] = [serve(*arguments), None]
        except OSError as error:
            reply = [None, str(error)]
        if queue not in sender.replies:
            sender.replies[queue] = Queue(queue, self.client)
        sender.replies[queue].put(reply)

    def _dump_data(self, name: str) -> bytes:
        return pickle.dumps(next(p for p, its in self.cluster.names.items() if its == name))


def _pickle_task(task: Task, names: dict[Parts, str]) -> bytes:
    """Pickle the task with the code of the user's own classes, but only a name for its data."""

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            return names.setdefault(value, uuid4().hex) if isinstance(value, Parts) else None

    named = (*task.options.models, *task.options.methods, *task.options.rules)
    classes = [each for each in named if isinstance(each, type)]
    with ExitStack() as stack:
        for name in {base.__module__ for cls in classes for base in cls.__mro__}:
            if _is_users_own(name) and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        Pickler(file := BytesIO()).dump(task)
    return file.getvalue()


def _is_users_own(module: str) -> bool:
    """Return whether the module is a file that is not installed, which the workers lack."""
    file = getattr(sys.modules.get(module), "__file__", None)
    is_known = module.partition(".")[0] in {"siftrec", *sys.stdlib_module_names}
    return bool(file and not is_known and INSTALLED.isdisjoint(Path(file).parts))


def _release(submitted: Submitted) -> Future:
    for queue in submitted.replies.values():
        _close_queue(queue)
    return submitted.future


def _close_queue(queue: Queue) -> None:
    queue.get(batch=True)  # A dead worker's queue stays on the scheduler, so leave it empty.
    queue.close()


def _describe_failure(future: Future) -> str | None:
    try:
        return future.result()
    except KilledWorker as error:
        deaths = error.allowed_failures + 1
        return f"{deaths} workers died while running it, often for lack of memory."
    except Exception as error:
        return f"It could not start on its worker. {type(error).__name__}: {error}"
