"""What a study needs from the backend that runs its tasks: this machine, or a Dask cluster."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from typing import Protocol

from siftrec.common.errors import INSTALL_NEURAL, SiftrecError
from siftrec.models.options import Progress
from siftrec.study.execution.tasks import Task, TuningTask
from siftrec.study.storage.store import Store


class WorkerPool(Protocol):
    def has_room(self, task: Task) -> bool: ...

    def start(self, task: Task, progress: Progress) -> None: ...

    def collect(self) -> Iterable[tuple[Task, str | None]]:
        """Wait briefly, and return each task that has ended, with the cause of any failure."""

    def close(self) -> None:
        """Stop the tasks that are still running."""


class Backend(Protocol):
    memory: float | None
    """The bytes available to one run. None stands for this machine's free memory."""
    has_cuda: bool | None
    """Whether every worker has a GPU. None leaves that to PyTorch on this machine."""

    def count_workers(self, tasks: Sequence[Task]) -> int:
        """Return how many of these tasks would run at a time."""

    def open_pool(self, tasks: Sequence[Task], store: Store) -> WorkerPool: ...


def resolve_device(wanted: str, has_cuda: bool | None = None) -> str:
    """Return cpu or cuda. A study on the CPU does not import PyTorch for this."""
    if wanted == "cuda" and not find_spec("torch"):
        raise SiftrecError(f"--device cuda needs PyTorch. Install it with: {INSTALL_NEURAL}")
    if wanted == "cpu" or not find_spec("torch"):
        return "cpu"
    from siftrec.learned.training.isolation import check_device

    if has_cuda is None:
        return check_device(wanted)
    return check_device(wanted, lambda: has_cuda, "on one of the workers")


def estimate_cost(task: Task) -> float:
    """Estimate the task's seconds. The figure is only good enough to tell long from short."""
    runs = task.options.tune if isinstance(task, TuningTask) else 1
    return runs * task.recipe.seconds(task.parts.train)
