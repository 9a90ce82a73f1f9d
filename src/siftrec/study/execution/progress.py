"""The progress display of one stage of a study."""

from rich.progress import Progress, TaskID

from siftrec.common.console import note
from siftrec.study.execution.tasks import Task


class TaskBars:
    """A bar for the stage and one for each running task.

    Without a terminal, it prints a line for each finished task instead.
    """

    def __init__(self, bars: Progress, title: str, total: int) -> None:
        self.bars = bars
        self.title, self.total, self.ended, self.failed = title, total, 0, 0
        self.stage = self.bars.add_task(f"{title} 0/{total}", total=total)
        self.running: dict[str, TaskID] = {}

    def show_share(self, task: Task, share: float) -> None:
        if task.key not in self.running:
            self.running[task.key] = self.bars.add_task(f"  {task.label}", total=1)
        self.bars.update(self.running[task.key], completed=share)

    def show_end(self, task: Task, failure: str | None) -> None:
        if task.key in self.running:
            self.bars.remove_task(self.running.pop(task.key))
        self.ended += 1
        self.failed += bool(failure)
        count = f"{self.title} {self.ended}/{self.total}"
        description = f"{count}, {self.failed} failed" if self.failed else count
        self.bars.update(self.stage, description=description, completed=self.ended)
        if self.bars.disable:
            note(f"{count}: {task.label} {'failed' if failure else 'done'}")
