"""The two kinds of work that a study hands to a worker. Each leaves its result in a file."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from time import monotonic
from typing import Any

import numpy as np

from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Indices, Interactions
from siftrec.data.split import Parts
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
from siftrec.study.storage.store import CHECKPOINT, END, OUTCOME, TRIALS, Files, Store

USUAL_INTERVAL = 60  # seconds
CHECKPOINT_SHARE = 0.03  # of a run's time, at most
POPULAR = 0.1
"""The share of items that count as popular."""

Measured = tuple[dict[str, float], Ranks, Ranks | None]


@dataclass(frozen=True)
class Task:
    label: str
    recipe: Recipe
    parts: Parts
    options: StudyOptions
    key: str
    """The hash of all that decides the result, which names its files."""
    base: "RunTask | None"
    """The run whose end this starts from."""

    def __call__(self, files: Files, progress: Progress) -> None:
        raise NotImplementedError

    def is_done(self, store: Store) -> bool:
        raise NotImplementedError

    def is_begun(self, store: Store) -> bool:
        """Whether an earlier command left some of its work."""
        return store.has(self.key + CHECKPOINT) or store.has(self.key + TRIALS)

    def end_of_base(self, files: Files) -> State | None:
        return unpack_state(files.read(self.base.key + END)) if self.base else None


@dataclass(frozen=True)
class TuningTask(Task):
    def __call__(self, files: Files, progress: Progress) -> None:
        trials, budget = self.trials(files), self.options.tune

        def advance(share: float) -> None:
            progress((len(trials) + share) / budget)

        job = Job.of(
            self.parts, options=self.options, start=self.end_of_base(files), progress=advance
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
    """Whether its end is kept, for other runs to start from."""
    is_resumable: bool
    """A user's own class may keep state that a checkpoint would miss."""

    def __call__(self, files: Files, progress: Progress) -> None:
        test, checkpoint = (
            Holdout.of_test(self.parts, self.options.candidates),
            self.key + CHECKPOINT,
        )
        start = unpack_state(files.read(checkpoint)) or self.end_of_base(files)
        curves = CurveRecorder(
            test.only_clean(), self.options.k, start["curves"] if start else None
        )

        def save(name: str, state: State) -> None:
            files.write(name, pack_state(state | {"curves": curves.state()}))

        checkpointer = Checkpointer(partial(save, checkpoint), self.options.checkpoint_every)
        job = Job.of(
            self.parts,
            options=self.options,
            seed=self.seed,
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
        files.write(self.key + OUTCOME, self.outcome(fitted, job, test, curves).packed())
        files.delete(checkpoint)

    def is_done(self, store: Store) -> bool:
        return store.has(self.key + OUTCOME)

    def outcome(self, fitted: Fitted, job: Job, test: Holdout, curves: CurveRecorder) -> Outcome:
        by_epoch: dict[float, Measured] = {}
        choices, ranks, among_all = {}, {}, {}
        for rule in self.rules:
            fitted = fitted.chosen_by(rule.name)
            if (epoch := fitted.epoch) not in by_epoch:
                by_epoch[epoch] = self.measure(fitted, job, test)
            measured, ranks[rule.name], of_all = by_epoch[epoch]
            choices[rule.name] = {"epoch": epoch, "regret": curves.regret(epoch)} | measured
            if of_all is not None:
                among_all[rule.name] = of_all
        cost = curves.seconds(), curves.memory()
        return Outcome(choices, ranks, curves.curve, *cost, fitted.findings(), among_all)

    def measure(self, fitted: Fitted, job: Job, test: Holdout) -> Measured:
        lists, of_all = test.both_lists(fitted.ranker, max(self.options.k))
        measured: dict[str, Any] = {"validation": fitted.validation_score(job)}
        measured |= _spread((of_all or lists).items, job.rows)
        if job.rows.clean is not None and (suspicion := fitted.suspicion()) is not None:
            measured["noise_auc"] = auc(suspicion, ~job.rows.clean)
        return measured, test.ranks(lists.items), test.ranks(of_all.items) if of_all else None


class Checkpointer:
    """Saves a checkpoint when one is due."""

    def __init__(self, save: Callable[[State], None], interval: float | None) -> None:
        self.save, self.interval = save, interval
        self.due = monotonic() + (USUAL_INTERVAL if interval is None else interval)

    def __call__(self, state: Callable[[], State]) -> None:
        if (start := monotonic()) < self.due:
            return
        with suppress(OSError):  # A disk without room for this may have room for the result.
            self.save(state())
        affordable = max(USUAL_INTERVAL, (monotonic() - start) / CHECKPOINT_SHARE)
        self.due = monotonic() + (affordable if self.interval is None else self.interval)


def _spread(lists: Indices, train: Interactions) -> dict[str, float]:
    """The share of items that are in anyone's list, and of list places that popular items take."""
    places = np.bincount(lists[lists >= 0], minlength=train.n_items)
    popular = np.argsort(-train.item_counts, kind="stable")[: int(np.ceil(POPULAR * train.n_items))]
    return {
        "coverage": float((places > 0).mean()),
        "popular_share": float(places[popular].sum() / max(places.sum(), 1)),
    }
