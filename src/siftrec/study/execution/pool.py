"""What a study needs of the place where its tasks run: this machine, or a cluster."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from siftrec.learned.training.loop import Progress
from siftrec.study.execution.tasks import Task
from siftrec.study.storage.store import Files, Store

Work = Callable[[Files, Progress], str | None]
"""A task, ready to run anywhere. It returns the cause of any failure."""


class Pool(Protocol):
    @property
    def width(self) -> int:
        """How many tasks can run at a time."""

    def has_room(self, task: Task) -> bool: ...

    def start(self, task: Task, work: Work, progress: Progress) -> None: ...

    def finished(self) -> Iterable[tuple[Task, str | None]]:
        """Wait a moment, and give the tasks that have ended, each with any failure."""

    def close(self) -> None:
        """Stop whatever is still running."""


class Site(Protocol):
    @property
    def memory(self) -> float | None:
        """The bytes that one run can have, if that is not what is free here."""

    def device(self, wanted: str) -> str:
        """cpu or cuda."""

    def width(self, tasks: Sequence[Task]) -> int:
        """How many of these tasks would run at a time."""

    def pool(self, tasks: Sequence[Task], store: Store) -> Pool: ...
