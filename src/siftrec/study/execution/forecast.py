"""A dry run: each task of a study, whether it is done, and what it would take."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from siftrec.common.console import duration
from siftrec.study.execution.estimates import Pace, bytes_for, wall_seconds
from siftrec.study.execution.pool import Site
from siftrec.study.execution.tasks import Task, TuningTask
from siftrec.study.execution.workers import to_do
from siftrec.study.planning.plan import Plan
from siftrec.study.storage.store import Store


def forecast(plans: Sequence[Plan], site: Site, store: Store, experiment: str) -> dict[str, Any]:
    """A row for each task, by its key. Until a search is done, its runs' options are a guess."""
    tasks: dict[str, Task] = {}
    pending: dict[str, Task] = {}
    for plan in plans:
        for label, runs in plan.runs.items():
            is_settled = True
            stages: list[Sequence[Task]] = [[search] for search in plan.searches_for(label)]
            for stage in [*stages, runs]:
                missing = to_do(stage, store) if is_settled else _with_bases(stage)
                tasks |= {task.key: task for task in (*stage, *missing)}
                pending |= {task.key: task for task in missing}
                is_settled = not missing
    pace = Pace.from_store(list(tasks.values()), store)
    width = site.width(list(pending.values())) if pending else 1

    def row(task: Task) -> dict[str, Any]:
        is_search = isinstance(task, TuningTask)
        left = float(task.key in pending)
        if left and isinstance(task, TuningTask):
            left -= len(task.trials(store)) / task.options.tune
        return {
            "task": f"{experiment}: " * bool(experiment) + task.label + ", tuning" * is_search,
            "status": "done" if not left else "begun" if task.is_begun(store) else "to do",
            "seconds": left * pace.seconds(task),
            "memory": round(bytes_for(task)),
            "at_a_time": width,
        }

    return {key: row(task) for key, task in tasks.items()}


def as_table(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """With their sum, in words, as `attrs["total"]`."""
    table = pd.DataFrame(rows)
    left = table[table["status"] != "done"]
    total = f"{len(table) - len(left)} of {len(table)} are in the folder already."
    if len(left):
        width = left["at_a_time"].max()
        time = duration(wall_seconds(list(left["seconds"]), width))
        size = f"{left['memory'].nlargest(width).sum() / 1e9:.1f} GB"
        total += f" The rest would take roughly {time}, {width} at a time, and up to {size}."
    table.attrs["total"] = total
    return table.drop(columns="at_a_time")


def _with_bases(tasks: Sequence[Task]) -> list[Task]:
    return [each for task in tasks for each in (task.base, task) if each]
