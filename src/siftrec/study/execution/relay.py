"""A task's side of a Dask cluster. It reaches its data and the store through the command.

The scheduler imports this module too, so PyTorch is imported only where a worker needs it.
"""

import pickle
import sys
import time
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

_one_at_a_time = Lock()  # A process trains one run at a time, so a second would only take memory.
_data: dict[str, Any] = {}


class AbandonedError(Exception):
    """The command has stopped."""


def code() -> str:
    return f"{sys.version_info.minor} {code_fingerprint()}"


def describe(dask_worker: Any) -> tuple[str, bool, int]:
    """A worker's code, whether it has a GPU, and its bytes of memory."""
    import torch

    limit = dask_worker.memory_manager.memory_limit or sys.maxsize
    return code(), torch.cuda.is_available(), min(limit, memory.available())


def forget(names: list[str]) -> None:
    for name in names:
        _data.pop(name, None)


def run(work: bytes, inbox: str, key: str, expected_code: str) -> str | None:
    if code() != expected_code:
        return f"The worker at {get_worker().address} {OTHER_CODE}"
    with _one_at_a_time:
        relay = Relay(inbox, key)
        try:
            return _Unpickler(work, relay).load()(relay, relay.progress)
        finally:
            relay.close()


class Relay:
    def __init__(self, inbox: str, key: str) -> None:
        self.inbox, self.replies, self.key = Queue(inbox), Queue(), key
        self.told_at = -float("inf")

    def read(self, name: str) -> bytes | None:
        return self.ask("read", name)

    def write(self, name: str, content: bytes) -> None:
        self.ask("write", name, content)

    def delete(self, name: str) -> None:
        self.ask("delete", name)

    def data(self, name: str) -> Any:
        if name not in _data:
            _data[name] = pickle.loads(self.ask("data", name))
        return _data[name]

    def progress(self, share: float) -> None:
        self.stop_if_abandoned()
        if time.monotonic() > self.told_at + PROGRESS_INTERVAL:
            self.told_at = time.monotonic()
            self.inbox.put([self.key, None, "progress", [share]])

    def ask(self, request: str, *arguments: Any) -> Any:
        self.stop_if_abandoned()
        self.inbox.put([self.key, self.replies.name, request, arguments])
        while not (replies := self.replies.get(batch=True)):
            self.stop_if_abandoned()
            time.sleep(POLL)
        ((answer, error),) = replies
        if error:
            raise StoreError(error)
        return answer

    def stop_if_abandoned(self) -> None:
        """Dask cannot stop a running task. It only marks one that nobody waits for any more."""
        worker = get_worker()
        if worker.state.tasks[worker.get_current_task()].state == "cancelled":
            _data.clear()
            raise AbandonedError

    def close(self) -> None:
        self.inbox.close()
        self.replies.close()


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, relay: Relay) -> None:
        super().__init__(BytesIO(content))
        self.relay = relay

    def persistent_load(self, name: str) -> Any:
        return self.relay.data(name)
