"""A dry run lists each task of a study with its status and memory, and trains nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import pandas as pd

from siftrec.common.console import duration
from siftrec.study.execution.local import estimate_memory
from siftrec.study.execution.pool import Backend
from siftrec.study.execution.tasks import Task, TuningTask
from siftrec.study.execution.workers import find_pending
from siftrec.study.planning.plan import Plan
from siftrec.study.storage.outcome import UNREADABLE, Outcome
from siftrec.study.storage.store import OUTCOME, Store


def list_tasks(plans: Mapping[str, Sequence[Plan]], backend: Backend, store: Store) -> pd.DataFrame:
    """Return a row for each task, with a summary in words as `attrs["total"]`.

    `plans` are by experiment. `seconds` is the mean time of the competitor's finished runs, and
    NaN for a search or a competitor that has none.
    """
    rows, pending = {}, []
    for experiment, plan in ((name, plan) for name in plans for plan in plans[name]):
        prefix = f"{experiment}: " if experiment else ""
        for label, runs in plan.runs.items():
            mean = pd.Series(_read_seconds(runs, store), dtype=float).mean()
            seconds = {run.key: mean for run in runs}
            for task, is_pending in _walk_stages(plan.searches_for(label), runs, store):
                if task.key in rows:
                    continue
                name = prefix + task.label + (", tuning" if isinstance(task, TuningTask) else "")
                status = "done" if not is_pending else "begun" if task.is_begun(store) else "to do"
                rows[task.key] = name, status, seconds.get(task.key), round(estimate_memory(task))
                if is_pending:
                    pending.append(task)
    table = pd.DataFrame(rows.values(), columns=["task", "status", "seconds", "memory"])
    table = table.astype({"seconds": float})
    table.attrs["total"] = _summarise(table, backend.count_workers(pending) if pending else 0)
    return table


def _walk_stages(
    searches: Sequence[Task], runs: Sequence[Task], store: Store
) -> Iterator[tuple[Task, bool]]:
    """Yield a competitor's tasks, each with whether it is pending.

    All that follows an unfinished search is pending, because its options may still change.
    """
    missing: list[Task] = []
    for stage in [*([search] for search in searches), runs]:
        with_bases = [each for task in stage for each in (task.base, task) if each]
        missing = with_bases if missing else find_pending(stage, store)
        keys = {task.key for task in missing}
        yield from ((task, task.key in keys) for task in (*stage, *missing))


def _read_seconds(runs: Sequence[Task], store: Store) -> Iterator[float]:
    for run in runs:
        with suppress(*UNREADABLE):
            yield Outcome.open(store.path / (run.key + OUTCOME)).seconds


def _summarise(table: pd.DataFrame, workers: int) -> str:
    left = table[table["status"] != "done"]
    total = f"{len(table) - len(left)} of {len(table)} are in the folder already."
    if left.empty:
        return total
    size = left["memory"].nlargest(workers).sum() / 1e9
    total += f" The rest would run {workers} at a time, in up to {size:.1f} GB."
    if not (timed := left["seconds"].count()):
        return f"{total} Times are shown once a competitor has a finished run."
    time = duration(left["seconds"].sum())
    return f"{total} Measured on other seeds, {timed} of them need {time} of one worker's time."
