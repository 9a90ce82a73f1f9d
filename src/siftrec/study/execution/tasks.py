"""The two kinds of work that a study hands to a worker. Each leaves its result in a file."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from time import monotonic

import numpy as np

from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Indices, Interactions
from siftrec.data.split import Parts
from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.metrics import Ranks, auc
from siftrec.fitting.auto.blend import holdout_for
from siftrec.fitting.auto.search import search
from siftrec.fitting.recipe import Recipe
from siftrec.fitting.tuning import Trial, more_trials
from siftrec.learned.training.isolation import isolated
from siftrec.learned.training.loop import Progress, Trained, train
from siftrec.learned.training.rules import DEFAULT_RULE, Rule
from siftrec.learned.training.state import State, packed, unpacked
from siftrec.learned.training.validation import Validation
from siftrec.study.execution.curves import Watcher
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
        return unpacked(files.read(self.base.key + END)) if self.base else None


@dataclass(frozen=True)
class TuningTask(Task):
    def __call__(self, files: Files, progress: Progress) -> None:
        trials, budget = self.trials(files), self.options.tune

        def advance(share: float) -> None:
            progress((len(trials) + share) / budget)

        validation, base = Validation.of(self.parts), self.end_of_base(files)
        fresh = more_trials(self.recipe, validation, self.options, trials, base, advance)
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
        validation = Validation.of(self.parts)
        test = Holdout.of_test(self.parts, self.options.candidates)
        checkpoint = self.key + CHECKPOINT
        start = unpacked(files.read(checkpoint)) or self.end_of_base(files)
        watcher = Watcher(test.only_clean(), self.options.k, start["watcher"] if start else None)

        def save(name: str, state: State) -> None:
            files.write(name, packed(state | {"watcher": watcher.state()}))

        if self.recipe.is_auto:
            found = search(self.recipe.model.config, validation, self.seed, progress)
            outcome = self.outcome(Trained(found.blend), validation, test, watcher)
            # A blend may have learned from the validation rows since it was scored on them.
            for choice in outcome.choices.values():
                choice["validation"] = found.validation
            files.write(self.key + OUTCOME, replace(outcome, findings=found.account).packed())
            return
        keeper = Timer(partial(save, checkpoint), self.options.checkpoint_every)
        steering: list[Spec[Rule]] = [Spec.of(DEFAULT_RULE)] * self.is_base
        try:
            trained = train(
                self.recipe,
                self.parts.train,
                self.options,
                self.seed,
                validation=validation,
                rules=self.rules + steering,
                observer=watcher,
                progress=progress,
                start=start,
                keeper=keeper if self.is_resumable else None,
            )
        except SiftrecError:
            files.delete(checkpoint)
            raise
        if self.is_base and trained.end:
            save(self.key + END, trained.end)
        files.write(self.key + OUTCOME, self.outcome(trained, validation, test, watcher).packed())
        files.delete(checkpoint)

    def is_done(self, store: Store) -> bool:
        return store.has(self.key + OUTCOME)

    def outcome(
        self, trained: Trained, validation: Validation, test: Holdout, watcher: Watcher
    ) -> Outcome:
        by_epoch: dict[float, Measured] = {}
        choices, ranks, among_all = {}, {}, {}
        for rule in self.rules:
            if (epoch := trained.choose(rule.name)) not in by_epoch:
                by_epoch[epoch] = self.measure(trained, validation, test)
            measured, ranks[rule.name], of_all = by_epoch[epoch]
            choices[rule.name] = {"epoch": epoch, "regret": watcher.regret(epoch)} | measured
            if of_all is not None:
                among_all[rule.name] = of_all
        findings = trained.method.findings() if trained.method else {}
        cost = watcher.seconds(), watcher.memory()
        return Outcome(choices, ranks, watcher.curve, *cost, findings, among_all)

    def measure(self, trained: Trained, validation: Validation, test: Holdout) -> Measured:
        rows = self.parts.train
        with isolated():
            ranker = trained.model.ranker()
            lists, of_all = holdout_for(trained.model, test).both_lists(ranker, max(self.options.k))
            measured = {"validation": validation.score(ranker)} | _spread(
                (of_all or lists).items, rows
            )
            if trained.method and rows.clean is not None:
                measured["noise_auc"] = auc(trained.method.suspicion().cpu().numpy(), ~rows.clean)
        return measured, test.ranks(lists.items), test.ranks(of_all.items) if of_all else None


class Timer:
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
