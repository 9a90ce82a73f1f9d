"""Hand tasks to workers, longest first, and show their progress. A failure stops no other task."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from rich.progress import Progress, TaskID

from siftrec.common.console import note, progress_bars
from siftrec.study.execution.pool import Backend, WorkerPool, estimate_cost
from siftrec.study.execution.tasks import Task
from siftrec.study.storage.store import CHECKPOINT, END, Store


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


def run_tasks(backend: Backend, store: Store, tasks: Sequence[Task], title: str) -> dict[str, str]:
    """Run the tasks that are not done yet, and return the cause of each failure by task key."""
    pending, keys = find_pending(tasks, store), {task.key for task in tasks}
    if done := keys - {task.key for task in pending}:
        note(f"{title}: {len(done)} of {len(keys)} are in the folder already.")
    for key in done:
        store.delete(key + CHECKPOINT)  # A run that was killed just after its result leaves one.
    if not pending:
        return {}
    with (
        progress_bars(estimates=False) as display,
        closing(backend.open_pool(pending, store)) as pool,
    ):
        return _dispatch(_sort_longest_first(pending), pool, TaskBars(display, title, len(pending)))


def find_pending(tasks: Sequence[Task], store: Store) -> list[Task]:
    """Return each task that is not done, once, and the missing base runs that they start from."""
    pending = {task.key: task for task in tasks if not task.is_done(store)}
    bases = [task.base for task in pending.values() if task.base]
    pending.update({base.key: base for base in bases if not store.has(base.key + END)})
    return list(pending.values())


def _sort_longest_first(tasks: Sequence[Task]) -> list[Task]:
    """A base run's cost includes that of every task that waits for it."""
    costs: dict[str, float] = defaultdict(float)
    for task in tasks:
        for each in filter(None, (task, task.base)):
            costs[each.key] += estimate_cost(task)
    return sorted(tasks, key=lambda task: -costs[task.key])


def _dispatch(waiting: list[Task], pool: WorkerPool, bars: TaskBars) -> dict[str, str]:
    unfinished, failures = {task.key for task in waiting}, dict[str, str]()
    while unfinished:
        ended: list[tuple[Task, str | None]] = []
        for task in list(waiting):
            base = task.base.key if task.base else ""
            if base in failures:
                waiting.remove(task)
                ended.append((task, failures[base]))
            elif base not in unfinished and pool.has_room(task):
                waiting.remove(task)
                pool.start(task, partial(bars.show_share, task))
        for task, failure in [*ended, *pool.collect()]:
            unfinished.remove(task.key)
            bars.show_end(task, failure)
            if failure:
                failures[task.key] = failure
    return failures
