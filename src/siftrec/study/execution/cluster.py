"""The command's side of a Dask cluster. It submits tasks, and keeps their files for them."""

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
from siftrec.learned.training.isolation import check_device
from siftrec.learned.training.loop import Progress
from siftrec.study.execution import relay
from siftrec.study.execution.pool import Pool, Work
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
        with ExitStack() as unless_fit, self.reached():
            unless_fit.enter_context(closing(self.client))
            _, gpus, memories = zip(*self._workers(), strict=True)
            unless_fit.pop_all()
        self.has_cuda, self.memory = all(gpus), float(min(memories))

    def device(self, wanted: str) -> str:
        return check_device(wanted, lambda: self.has_cuda, "on one of the workers")

    def width(self, tasks: Sequence[Task]) -> int:
        """One task for each worker, since the threads of a process would have to take turns."""
        return min(len(self.client.nthreads()) or 1, tasks[0].options.jobs or sys.maxsize)

    def pool(self, tasks: Sequence[Task], store: Store) -> Pool:
        with self.reached():
            return Submissions(self, tasks, store)

    def close(self) -> None:
        with closing(self.client), suppress(OSError):
            if self.client.status == "running":
                self.client.run(relay.forget, list(self.names.values()), on_error="ignore")

    @contextmanager
    def reached(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError):
                raise
            raise SiftrecError(
                f"The scheduler at {self.address} was lost. Finished runs are kept: repeat the "
                "command to go on."
            ) from None

    def _workers(self) -> list[tuple[str, bool, int]]:
        if not self.client.nthreads():
            note(f"Waiting for a worker to join the scheduler at {self.address}.")
            self.client.wait_for_workers(1)
        described = self.client.run(relay.describe, on_error="return")
        for address, facts in described.items():
            if isinstance(facts, BaseException):
                raise SiftrecError(
                    f"The worker at {address} cannot run siftrec ({facts}). Install the same "
                    "version there as here."
                )
            if facts[0] != relay.code():
                raise SiftrecError(f"The worker at {address} {relay.OTHER_CODE}")
        return list(described.values())


@dataclass
class Submitted:
    task: Task
    future: Future
    progress: Progress
    replies: dict[str, Queue] = field(default_factory=dict)
    """One for each attempt: Dask starts the task again if its worker dies."""


class Submissions:
    def __init__(self, cluster: Cluster, tasks: Sequence[Task], store: Store) -> None:
        self.cluster, self.client, self.tasks, self.store = cluster, cluster.client, tasks, store
        self.inbox, self.width = Queue(client=self.client), cluster.width(tasks)
        self.busy: dict[str, Submitted] = {}

    def has_room(self, task: Task) -> bool:
        return len(self.busy) < self.width

    def start(self, task: Task, work: Work, progress: Progress) -> None:
        arguments = _pickled(work, task, self.cluster.names), self.inbox.name, task.key
        with self.cluster.reached():
            future = self.client.submit(relay.run, *arguments, relay.code(), pure=False)
        self.busy[task.key] = Submitted(task, future, progress)

    def finished(self) -> list[tuple[Task, str | None]]:
        with self.cluster.reached():
            requests = self.inbox.get(batch=True)
            for key, *request in requests:
                if key in self.busy:
                    self._answer(self.busy[key], *request)
            ended = [self.busy.pop(k) for k, each in list(self.busy.items()) if each.future.done()]
            if not (requests or ended):
                time.sleep(relay.POLL)
            self.width = self.cluster.width(self.tasks)
            return [(each.task, _failure(_released(each))) for each in ended]

    def close(self) -> None:
        with suppress(SiftrecError), self.cluster.reached():
            self.client.cancel([_released(each) for each in self.busy.values()])
            _release(self.inbox)

    def _answer(self, asker: Submitted, queue: str, request: str, arguments: Sequence) -> None:
        if request == "progress":
            asker.progress(*arguments)
            return
        serve = self._data if request == "data" else getattr(self.store, request)
        try:
            reply: list[Any] = [serve(*arguments), None]
        except OSError as error:
            reply = [None, str(error)]
        if queue not in asker.replies:
            asker.replies[queue] = Queue(queue, self.client)
        asker.replies[queue].put(reply)

    def _data(self, name: str) -> bytes:
        return pickle.dumps(next(p for p, its in self.cluster.names.items() if its == name))


def _pickled(work: Work, task: Task, names: dict[Parts, str]) -> bytes:
    """With the code of the user's own classes, and with only a name for the data."""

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
        Pickler(file := BytesIO()).dump(work)
    return file.getvalue()


def _is_users_own(module: str) -> bool:
    """Whether it is a file that is not installed, and so is not on the workers."""
    file = getattr(sys.modules.get(module), "__file__", None)
    is_known = module.partition(".")[0] in {"siftrec", *sys.stdlib_module_names}
    return bool(file and not is_known and INSTALLED.isdisjoint(Path(file).parts))


def _released(submitted: Submitted) -> Future:
    for queue in submitted.replies.values():
        _release(queue)
    return submitted.future


def _release(queue: Queue) -> None:
    queue.get(batch=True)  # A dead worker's queue stays on the scheduler, so leave it empty.
    queue.close()


def _failure(future: Future) -> str | None:
    try:
        return future.result()
    except KilledWorker as error:
        deaths = error.allowed_failures + 1
        return f"{deaths} workers died while running it, often for lack of memory."
    except Exception as error:
        return f"It could not start on its worker. {type(error).__name__}: {error}"
