"""How much time and memory a task will take: a guess, corrected by the runs that have finished."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Self

from siftrec.fitting.auto import costs
from siftrec.learned.training.schedule import Schedule
from siftrec.learned.training.validation import FEWEST_USERS
from siftrec.study.execution.tasks import RunTask, Task, TuningTask
from siftrec.study.storage.outcome import UNREADABLE, Outcome
from siftrec.study.storage.store import OUTCOME, Store

WORKER_MEMORY = 600e6  # Python with PyTorch and Numba loaded.
BYTES_PER_ROW = 100

# GMF's times on one core of an AMD EPYC, from docs/performance.md.
SECONDS_PER_ROW, SECONDS_PER_SCORE, SECONDS_PER_OPERATION = 0.6e-6, 2.5e-9, 1e-11
CACHED_IDS, SLOWEST = 35_000, 3
"""A row takes longer as the tables outgrow the cache, up to this many times."""
BY_PATIENCE, AFTER_BASE = 1.5, 0.3
"""The usual lengths, in planned epochs, of a run that stops early and of a phase after a base."""


def bytes_for(task: Task) -> float:
    train = task.parts.train
    own = costs.most_memory(train) if task.recipe.is_auto else task.recipe.memory(train)
    return WORKER_MEMORY + BYTES_PER_ROW * len(train) + own


def guessed_seconds(task: Task) -> float:
    runs = task.options.tune if isinstance(task, TuningTask) else 1
    train, model = task.parts.train, task.recipe.model
    all_scores = train.n_users * train.n_items
    if task.recipe.is_auto:
        return model.config.budget or costs.default_budget(train)
    if not task.recipe.has_epochs:
        inversion = SECONDS_PER_OPERATION * (task.recipe.memory(train) / 4) ** 1.5
        return runs * (
            SECONDS_PER_ROW * len(train) + 2 * SECONDS_PER_SCORE * all_scores + inversion
        )
    schedule = Schedule.of(task.options, model.config)
    usual = AFTER_BASE if task.base else BY_PATIENCE
    epochs = schedule.planned_epochs * (1 if schedule.is_fixed else usual)
    slowdown = min(1 + (train.n_users + train.n_items) / CACHED_IDS, SLOWEST)
    row = SECONDS_PER_ROW * model.cls.epoch_cost
    samples = len(train) * (1 + model.config.negatives) / 2
    epoch = row * slowdown * samples * task.recipe.method.cls.relative_cost
    score = max(row / model.cls.scores_per_row / 2, SECONDS_PER_SCORE)
    sampled = max(FEWEST_USERS * train.n_items, model.cls.scores_per_row * len(train))
    evaluation = 2 * score * min(sampled, all_scores) / schedule.eval_every
    return runs * (epochs * (epoch + evaluation) + 2 * score * all_scores)


class Pace:
    """Scales each guess by how the most similar tasks have compared with theirs."""

    def __init__(self) -> None:
        self.totals: dict[Hashable, tuple[float, float]] = defaultdict(lambda: (0, 0))
        self.guesses: dict[str, float] = {}

    @classmethod
    def from_store(cls, tasks: Sequence[Task], store: Store) -> Self:
        def seconds(task: Task | None) -> float:
            return Outcome.open(store.path / (task.key + OUTCOME)).seconds if task else 0

        pace = cls()
        for task in tasks:
            if isinstance(task, RunTask) and task.seed < 3:
                with suppress(*UNREADABLE):
                    pace.learn(task, seconds(task) - seconds(task.base))
        return pace

    def learn(self, task: Task, seconds: float) -> None:
        for group in _groups(task):
            taken, guessed = self.totals[group]
            self.totals[group] = taken + max(seconds, 0), guessed + self.guess(task)

    def seconds(self, task: Task) -> float:
        similar = (self.totals[group] for group in _groups(task) if group in self.totals)
        taken, guessed = next(similar, (1, 1))
        return self.guess(task) * taken / guessed

    def guess(self, task: Task) -> float:
        if task.key not in self.guesses:
            self.guesses[task.key] = guessed_seconds(task)
        return self.guesses[task.key]

    def copy(self) -> "Pace":
        pace = Pace()
        pace.totals.update(self.totals)
        pace.guesses = self.guesses
        return pace


def is_steady(task: Task, share: float) -> bool:
    """Whether its progress tells its length. A run that stops early reports its soonest end."""
    if isinstance(task, TuningTask):
        return share * task.options.tune >= 1
    recipe = task.recipe
    return not recipe.has_epochs or Schedule.of(task.options, recipe.model.config).is_fixed


def wall_seconds(waiting: Sequence[float], width: int, running: Sequence[float] = ()) -> float:
    """Until the last of these tasks ends, if `width` workers take the longest first."""
    ends = sorted([*running, *[0.0] * (width - len(running))])
    for length in sorted(waiting, reverse=True):
        heapq.heapreplace(ends, ends[0] + length)
    return max(ends)


def _groups(task: Task) -> list[Hashable]:
    """From the most alike to the least."""
    model, method = task.recipe.model.name, task.recipe.method.name
    data, kind = id(task.parts.test), task.recipe.has_epochs
    return [(kind, model, data, method), (kind, model, data), (kind, model), kind]
