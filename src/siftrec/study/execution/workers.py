"""Handing tasks to workers, longest first, so that no failure touches another task."""

import traceback
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from siftrec.common.console import note, progress_bars
from siftrec.common.errors import SiftrecError
from siftrec.learned.training.loop import Progress
from siftrec.study.execution.board import Board
from siftrec.study.execution.estimates import Pace
from siftrec.study.execution.pool import Pool, Site
from siftrec.study.execution.tasks import Task
from siftrec.study.storage.store import CHECKPOINT, END, Files, Store, StoreError


def run_all(site: Site, store: Store, tasks: Sequence[Task], title: str) -> dict[str, str]:
    """Run the tasks that are not done yet. Returns each failure's cause, by its task's key."""
    pending, keys = to_do(tasks, store), {task.key for task in tasks}
    if done := keys - {task.key for task in pending}:
        note(f"{title}: {len(done)} of {len(keys)} are in the folder already.")
    for key in done:
        store.delete(key + CHECKPOINT)  # A kill can come between the result and this.
    if not pending:
        return {}
    pace = Pace.from_store(tasks, store)
    resumed = {task.key for task in pending if task.is_begun(store)}
    with progress_bars() as bars, closing(site.pool(pending, store)) as pool:
        board = Board(bars, title, pending, pace, lambda: pool.width, resumed)
        _dispatch(_longest_first(pending, pace), pool, board)
    return board.failures


def to_do(tasks: Sequence[Task], store: Store) -> list[Task]:
    """The tasks that are not done, each once, and the bases that they lack."""
    pending = {task.key: task for task in tasks if not task.is_done(store)}
    bases = [task.base for task in pending.values() if task.base]
    pending.update({base.key: base for base in bases if not store.has(base.key + END)})
    return list(pending.values())


def _longest_first(tasks: Sequence[Task], pace: Pace) -> list[Task]:
    """A base counts as long as itself and all that waits for it."""
    lengths: dict[str, float] = defaultdict(float)
    for task in tasks:
        for held_up_by in filter(None, (task, task.base)):
            lengths[held_up_by.key] += pace.seconds(task)
    return sorted(tasks, key=lambda task: -lengths[task.key])


def _dispatch(waiting: list[Task], pool: Pool, board: Board) -> None:
    while board.unfinished:
        for task in list(waiting):
            base = task.base.key if task.base else ""
            if base in board.failures:
                waiting.remove(task)
                board.finish(task, board.failures[base])
            elif base not in board.unfinished and pool.has_room(task):
                waiting.remove(task)
                pool.start(task, partial(_attempt, task), partial(board.advance, task))
        for task, failure in pool.finished():
            board.finish(task, failure)


def _attempt(task: Task, files: Files, progress: Progress) -> str | None:
    try:
        progress(0)
        task(files, progress)
    except (SiftrecError, StoreError) as error:
        return str(error)
    except MemoryError:
        return "There was not enough memory."
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__}: {error} ({Path(place.filename).name}:{place.lineno})"
    return None
