"""The tasks that a study hands to workers: tuning searches and runs. Each writes a result file."""

import json
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.common.threads import cores
from siftrec.data.interactions import Indices, Interactions
from siftrec.data.split import Parts
from siftrec.evaluation.backtest import Backtest
from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.metrics import Ranks, auc
from siftrec.fitting.recipe import Recipe
from siftrec.fitting.tuning import Trial, more_trials
from siftrec.learned.training.rules import DEFAULT_RULE, Rule
from siftrec.learned.training.state import State, pack_state, unpack_state
from siftrec.models.estimator import Fitted, Job
from siftrec.models.options import Progress
from siftrec.study.execution.curves import CurveRecorder
from siftrec.study.options import StudyOptions
from siftrec.study.storage.outcome import Outcome
from siftrec.study.storage.store import CHECKPOINT, END, OUTCOME, TRIALS, Files, Store, StoreError

CHECKPOINT_INTERVAL = 60  # seconds
CHECKPOINT_SHARE = 0.03  # Saving checkpoints may take at most this share of a run's time.
POPULAR_SHARE = 0.1  # This share of the items, those with the most rows, counts as popular.

Measured = tuple[dict[str, float], Ranks, Ranks | None]
"""An epoch's measurements, its test ranks, and those among all items if they differ."""


@dataclass(frozen=True)
class Task:
    label: str
    recipe: Recipe
    parts: Parts
    options: StudyOptions
    key: str
    """A hash of everything that determines the result. The task's files are named after it."""
    base: "RunTask | None"
    """The run whose final state this task starts from, if any."""

    def attempt(self, files: Files, progress: Progress) -> str | None:
        """Run the task, and return the cause of its failure, or None if it succeeded."""
        try:
            progress(0)
            self.run(files, progress)
        except (SiftrecError, StoreError) as error:
            return str(error)
        except MemoryError:
            return "There was not enough memory."
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            return f"{type(error).__name__}: {error} ({Path(place.filename).name}:{place.lineno})"
        return None

    def run(self, files: Files, progress: Progress) -> None:
        raise NotImplementedError

    def is_done(self, store: Store) -> bool:
        raise NotImplementedError

    def is_begun(self, store: Store) -> bool:
        """Return whether an earlier command left a checkpoint or some tuning trials."""
        return store.has(self.key + CHECKPOINT) or store.has(self.key + TRIALS)

    def read_base_state(self, files: Files) -> State | None:
        return unpack_state(files.read(self.base.key + END)) if self.base else None


@dataclass(frozen=True)
class TuningTask(Task):
    def run(self, files: Files, progress: Progress) -> None:
        trials, budget = self.trials(files), self.options.tune

        def advance(share: float) -> None:
            progress((len(trials) + share) / budget)

        job = Job.of(
            self.parts, options=self.options, start=self.read_base_state(files), progress=advance
        )
        fresh = more_trials(self.recipe, job, trials)
        for trial in islice(fresh, budget - len(trials)):
            trials.append(trial)
            files.write(self.key + TRIALS, json.dumps([asdict(t) for t in trials]).encode())
            advance(0)

    def trials(self, files: Files) -> list[Trial]:
        stored = json.loads(files.read(self.key + TRIALS) or "[]")
        return [Trial(**trial) for trial in stored[: self.options.tune]]

    def is_done(self, store: Store) -> bool:
        return len(self.trials(store)) == self.options.tune


@dataclass(frozen=True)
class RunTask(Task):
    rules: list[Spec[Rule]]
    seed: int
    is_base: bool
    """Whether the run's final state is saved, so that other runs can start from it."""
    is_resumable: bool
    """False with a user's own class, which may keep state that a checkpoint would miss."""
    is_alone: bool
    """Whether it is the study's only run, and has no epochs. It then takes every core."""

    def run(self, files: Files, progress: Progress) -> None:
        as_one_period = Holdout.of_test(self.parts, self.options.candidates)
        checkpoint = self.key + CHECKPOINT
        start = unpack_state(files.read(checkpoint)) or self.read_base_state(files)
        curves = CurveRecorder(
            as_one_period.only_clean(), self.options.k, start["curves"] if start else None
        )

        def save(name: str, state: State) -> None:
            files.write(name, pack_state(state | {"curves": curves.state()}))

        checkpointer = Checkpointer(partial(save, checkpoint), self.options.checkpoint_every)
        job = Job.of(
            self.parts,
            options=self.options,
            seed=self.seed,
            threads=cores() if self.is_alone else 1,
            rules=[*self.rules, Spec.of(DEFAULT_RULE)] if self.is_base else self.rules,
            observer=curves,
            progress=progress,
            start=start,
            checkpointer=checkpointer if self.is_resumable else None,
        )
        try:
            fitted = self.recipe.fit(job)
        except SiftrecError:
            files.delete(checkpoint)
            raise
        if self.is_base and fitted.end:
            save(self.key + END, fitted.end)
        test = Backtest.of_test(self.parts, self.options.candidates)
        files.write(self.key + OUTCOME, self._build_outcome(fitted, job, test, curves).packed())
        files.delete(checkpoint)

    def is_done(self, store: Store) -> bool:
        return store.has(self.key + OUTCOME)

    def _build_outcome(
        self, fitted: Fitted, job: Job, test: Backtest, curves: CurveRecorder
    ) -> Outcome:
        by_epoch: dict[float, Measured] = {}
        choices, ranks, among_all = {}, {}, {}
        for rule in self.rules:
            fitted = fitted.chosen_by(rule.name)
            if (epoch := fitted.epoch) not in by_epoch:
                by_epoch[epoch] = self._measure(fitted, job, test)
            measured, ranks[rule.name], unsampled = by_epoch[epoch]
            choices[rule.name] = {"epoch": epoch, "regret": curves.regret(epoch)} | measured
            if unsampled is not None:
                among_all[rule.name] = unsampled
        cost = curves.seconds(), curves.sample_memory()
        return Outcome(choices, ranks, curves.curve, *cost, fitted.findings(), among_all)

    def _measure(self, fitted: Fitted, job: Job, test: Backtest) -> Measured:
        lists, unsampled = test.both_lists(fitted.rankers(test), max(self.options.k), job.threads)
        measured: dict[str, Any] = {"validation": fitted.validation_score(job)}
        measured |= _measure_coverage((unsampled or lists).items, job.rows)
        if job.rows.clean is not None and (suspicion := fitted.suspicion()) is not None:
            measured["noise_auc"] = auc(suspicion, ~job.rows.clean)
        return measured, test.ranks(lists.items), test.ranks(unsampled.items) if unsampled else None


class Checkpointer:
    """Saves a checkpoint when one is due."""

    def __init__(self, save: Callable[[State], None], interval: float | None) -> None:
        self.save, self.interval = save, interval
        self.due = monotonic() + (CHECKPOINT_INTERVAL if interval is None else interval)

    def __call__(self, state: Callable[[], State]) -> None:
        if (start := monotonic()) < self.due:
            return
        with suppress(OSError):  # A disk without room for this may have room for the result.
            self.save(state())
        affordable = max(CHECKPOINT_INTERVAL, (monotonic() - start) / CHECKPOINT_SHARE)
        self.due = monotonic() + (affordable if self.interval is None else self.interval)


def _measure_coverage(lists: Indices, train: Interactions) -> dict[str, float]:
    """Return the share of items that are recommended, and the popular items' share of the lists."""
    places = np.bincount(lists[lists >= 0], minlength=train.n_items)
    n_popular = int(np.ceil(POPULAR_SHARE * train.n_items))
    popular = np.argsort(-train.item_counts, kind="stable")[:n_popular]
    return {
        "coverage": float((places > 0).mean()),
        "popular_share": float(places[popular].sum() / max(places.sum(), 1)),
    }
