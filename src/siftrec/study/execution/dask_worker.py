"""The worker side of a Dask cluster. A task gets its data and files from the client.

The scheduler imports this module too, so the training code is imported only on workers.
"""

import pickle
import sys
import time
from concurrent.futures import CancelledError
from contextlib import closing
from io import BytesIO
from threading import Lock
from typing import Any

from distributed import Queue, get_worker

from siftrec.common import memory
from siftrec.study.storage.store import StoreError, code_fingerprint

POLL = 0.05  # seconds. A blocking `Queue.get` makes the scheduler log each of its timeouts.
PROGRESS_INTERVAL = 1
OTHER_CODE = (
    "has other code than this machine. Install the same versions of siftrec, PyTorch and Python on "
    "both, and restart the workers."
)

_task_lock = Lock()  # A process trains one run at a time. A second would only use memory.
_data: dict[str, Any] = {}


def fingerprint() -> str:
    return f"{sys.version_info.minor} {code_fingerprint()}"


def describe(dask_worker: Any) -> tuple[str, bool, int]:
    """Return the worker's code fingerprint, whether it has a GPU, and its bytes of memory."""
    from siftrec.study.execution.pool import resolve_device

    has_cuda = resolve_device("auto") == "cuda"
    limit = dask_worker.memory_manager.memory_limit or sys.maxsize
    return fingerprint(), has_cuda, min(limit, memory.available())


def forget(names: list[str]) -> None:
    for name in names:
        _data.pop(name, None)


def run(task: bytes, inbox: str, key: str, expected_code: str) -> str | None:
    if fingerprint() != expected_code:
        return f"The worker at {get_worker().address} {OTHER_CODE}"
    with _task_lock:
        remote = RemoteStore(inbox, key)

        class Unpickler(pickle.Unpickler):
            persistent_load = remote.fetch_data

        with closing(remote):
            return Unpickler(BytesIO(task)).load().attempt(remote, remote.send_progress)


class RemoteStore:
    """The client's store, data and progress display, reached through Dask's queues."""

    def __init__(self, inbox: str, key: str) -> None:
        self.inbox, self.replies, self.key = Queue(inbox), Queue(), key
        self.sent_at = -float("inf")

    def read(self, name: str) -> bytes | None:
        return self.ask("read", name)

    def write(self, name: str, content: bytes) -> None:
        self.ask("write", name, content)

    def delete(self, name: str) -> None:
        self.ask("delete", name)

    def fetch_data(self, name: str) -> Any:
        if name not in _data:
            _data[name] = pickle.loads(self.ask("data", name))
        return _data[name]

    def send_progress(self, share: float) -> None:
        self.stop_if_cancelled()
        if time.monotonic() > self.sent_at + PROGRESS_INTERVAL:
            self.sent_at = time.monotonic()
            self.inbox.put([self.key, None, "progress", [share]])

    def ask(self, request: str, *arguments: Any) -> Any:
        self.stop_if_cancelled()
        self.inbox.put([self.key, self.replies.name, request, arguments])
        while not (replies := self.replies.get(batch=True)):
            self.stop_if_cancelled()
            time.sleep(POLL)
        ((answer, error),) = replies
        if error:
            raise StoreError(error)
        return answer

    def stop_if_cancelled(self) -> None:
        """Dask cannot interrupt a running task, so the task checks whether it was cancelled."""
        worker = get_worker()
        if worker.state.tasks[worker.get_current_task()].state == "cancelled":
            _data.clear()
            raise CancelledError

    def close(self) -> None:
        self.inbox.close()
        self.replies.close()
