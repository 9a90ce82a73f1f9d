"""Showing how far a list of tasks has got."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from time import monotonic

from rich.progress import Progress, TaskID

from siftrec.common.console import duration, note
from siftrec.study.execution.estimates import Pace, is_steady, wall_seconds
from siftrec.study.execution.tasks import Task

TELLING_SHARE = 0.05
"""Before this, a task's time is mostly its start-up."""


@dataclass
class Running:
    bar: TaskID
    since: float
    share: float = 0
    skipped: float = 0
    """Its first share, which a checkpoint or a base may have given it."""

    def elapsed(self) -> float:
        return monotonic() - self.since

    def projected(self) -> float:
        """Its whole time at its pace so far, or 0 if it is too soon to say."""
        gain = self.share - self.skipped
        return self.elapsed() * (1 - self.skipped) / gain if gain > TELLING_SHARE else 0


class Board:
    """A bar for the whole and one for each running task; without a terminal, a line for each."""

    def __init__(
        self,
        bars: Progress,
        title: str,
        tasks: Sequence[Task],
        pace: Pace,
        width: Callable[[], int],
        resumed: Container[str] = (),
    ) -> None:
        self.bars, self.title, self.pace, self.width = bars, title, pace, width
        self.unfinished, self.total = {task.key: task for task in tasks}, len(tasks)
        self.resumed = resumed  # Their time here is not a whole task's, so it tells no pace.
        self.whole = bars.add_task(self._count(), total=1)
        self.running: dict[str, Running] = {}
        self.failures: dict[str, str] = {}
        self.started_at = self.drawn_at = monotonic()

    def advance(self, task: Task, share: float) -> None:
        if task.key not in self.running:
            bar = self.bars.add_task(f"  {task.label}", total=1)
            self.running[task.key] = Running(bar, monotonic())
        running = self.running[task.key]
        running.share, running.skipped = share, running.skipped or share
        self.bars.update(running.bar, completed=share)
        if not self.bars.disable and monotonic() > self.drawn_at + 1:
            self._draw()

    def finish(self, task: Task, failure: str | None) -> None:
        del self.unfinished[task.key]
        if running := self.running.pop(task.key, None):
            self.bars.remove_task(running.bar)
            if not (failure or task.key in self.resumed):
                self.pace.learn(task, running.elapsed())
        if failure:
            self.failures[task.key] = failure
        self._draw()
        if self.bars.disable:
            ending, left = "failed" if failure else "done", duration(self.seconds_left())
            note(f"{self._count()}: {task.label} {ending}, about {left} left")

    def seconds_left(self) -> float:
        pace, waiting, busy = self.pace.copy(), dict(self.unfinished), []
        for key, running in self.running.items():
            task = waiting.pop(key)
            length = self._length(task, running)
            busy.append(max(length - running.elapsed(), 0))
            # Short runs end first, so a pace from the finished ones alone would be too quick.
            if running.projected() and key not in self.resumed:
                pace.learn(task, length)
        return wall_seconds([pace.seconds(task) for task in waiting.values()], self.width(), busy)

    def _length(self, task: Task, running: Running) -> float:
        if running.projected() and is_steady(task, running.share):
            return running.projected()
        share = 1 - running.skipped if task.key in self.resumed else 1
        return max(share * self.pace.seconds(task), running.projected())

    def _draw(self) -> None:
        self.drawn_at, left = monotonic(), self.seconds_left()
        spent = self.drawn_at - self.started_at
        text = self._count() + f", {len(self.failures)} failed" * bool(self.failures)
        self.bars.update(
            self.whole, description=text, completed=spent, total=spent + left, left=left
        )

    def _count(self) -> str:
        return f"{self.title} {self.total - len(self.unfinished)}/{self.total}"
