"""The contract of every model: it turns training rows into a ranker, and knows its own cost."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, ClassVar, Self

import numpy as np

from siftrec.common.component import Component, Spec
from siftrec.common.threads import blas_threads
from siftrec.data.interactions import Interactions
from siftrec.data.split import Parts
from siftrec.evaluation.backtest import Backtest
from siftrec.evaluation.validation import Validation
from siftrec.models.options import Progress, TrainingOptions
from siftrec.scoring.ranking import Fallback, Ranker
from siftrec.scoring.scorers import Scorer

NEEDS_REVIEWS = "it needs reviews: name their column with --text-col, or give --aspects"


@dataclass(frozen=True, kw_only=True)
class Job:
    """What an estimator is given. It never holds test rows."""

    rows: Interactions
    validation: Validation | None = None
    """Without it, an estimator makes no choices."""
    repeats: bool = False
    serves_popular: bool = True
    is_shipped: bool = False
    """Whether the model is for use and not for a comparison, so it may learn validation rows."""
    threads: int = 1
    progress: Progress | None = None

    # The rest concerns only models with epochs.
    method: Spec[Any] | None = None
    options: TrainingOptions = field(default_factory=TrainingOptions)
    seed: int = 0
    rules: Sequence[Spec[Any]] = ()
    lengths: Sequence[float] = ()
    """Without validation, the epochs of each selectable phase. By default, the planned epochs."""
    observer: Callable[[Any, dict[str, float]], None] | None = None
    """Told each evaluation and its rules' scores. Training never hears back from it."""
    start: dict[str, Any] | None = None
    """A checkpoint to resume, or the end of the plain run that the method continues."""
    checkpointer: Callable[[Callable[[], dict[str, Any]]], None] | None = None
    """Offered the run's state between epochs. The state is not a copy, so it must pack it."""

    @classmethod
    def of(cls, parts: Parts, **rest: Any) -> Self:
        validation = Validation.of(parts) if len(Validation.targets(parts)) else None
        protocol: dict[str, Any] = {
            "repeats": parts.repeats,
            "serves_popular": parts.serves_popular,
        }
        return cls(rows=parts.train, validation=validation, **protocol | rest)


@dataclass(frozen=True, kw_only=True)
class Fitted:
    ranker: Ranker
    config: Any
    """The options, with any choices that were made. They give the same model on other rows."""
    epoch: float = 0
    lengths: tuple[float, ...] = ()
    """The epochs of each selectable phase that led to these weights."""
    end: dict[str, Any] | None = None
    """The state from which another method can continue this run."""
    validation: float | None = None
    """Its validation score, if that was measured before it learned the validation rows."""
    uses_periods: bool = False
    """Whether it takes each part of a split for a period, as the rows have no times."""
    account: dict[str, Any] = field(default_factory=dict)
    """How its choices were made, as fields of the model's card."""
    follow: Callable[[Interactions, bool], Ranker] | None = None
    """The model at a later cut-off, given the rows before it and whether items age fast. By
    default, only histories and popularity follow."""

    def rankers(self, backtest: Backtest) -> Iterator[Ranker]:
        """The model as it stands at each cut-off."""
        for _, rows, is_later in backtest.windows:
            if is_later and self.follow:
                yield self.follow(rows, backtest.ages_fast)
            else:
                yield self.ranker.following(rows) if is_later else self.ranker

    def chosen_by(self, rule: str) -> "Fitted":
        """The model at the epoch that this rule chose. It replaces the one of any earlier call."""
        return self

    def validation_score(self, job: Job) -> float | None:
        if self.validation is None and job.validation:
            return job.validation.score(self.rankers, job.threads)
        return self.validation

    def findings(self) -> dict[str, Any]:
        return self.account

    def suspicion(self) -> np.ndarray | None:
        """For each training row, a number that is higher the likelier the row is noise."""
        return None


class Estimator(Component):
    has_epochs: ClassVar[bool] = False
    reads_labels: ClassVar[bool] = False
    """Whether it always sees the signal or `--clean`, which gives it knowledge that others lack."""
    needs_shared_items: ClassVar[bool] = False
    """Whether it learns nothing about a user from an item that no one else has."""
    practical_items: ClassVar[float] = inf
    """On a larger catalogue it is so slow that it runs only when asked for by name."""

    @classmethod
    def fit_job(cls, config: Any, job: Job) -> Fitted:
        raise NotImplementedError

    @classmethod
    def prepared(cls, train: Interactions) -> Interactions:
        """The rows that the model is built from. By default they have no reviews."""
        return train.without_reviews()

    @classmethod
    def obstacle(cls, config: Any, train: Interactions) -> str | None:
        """Why the model cannot be trained on these rows, if it cannot."""
        return None

    @classmethod
    def can_use(cls, option: str, train: Interactions) -> bool:
        """Whether this option can matter on these rows, and so is worth a search."""
        return True

    @classmethod
    def sees_labels(cls, config: Any, *parts: Interactions) -> bool:
        """Whether, with these options, it would read the signal or `--clean` in these parts."""
        return cls.reads_labels

    @classmethod
    def memory(cls, config: Any, train: Interactions) -> float:
        """Roughly how many bytes fitting takes."""
        return 0

    @classmethod
    def least_memory(cls, config: Any, train: Interactions) -> float:
        """With fewer bytes free than this, the model is refused."""
        return cls.memory(config, train)

    @classmethod
    def seconds(cls, config: Any, train: Interactions) -> float:
        """Roughly how long fitting takes on one core. `auto` spends its budget by this."""
        return 4e-8 * len(train)

    @classmethod
    def fallback_for(cls, rows: Interactions, job: Job) -> Fallback | None:
        needs_shared_items = cls.needs_shared_items and not job.repeats
        return Fallback.of(rows, needs_shared_items) if job.serves_popular else None


class ClosedForm(Estimator):
    """A model that is computed in one go, without PyTorch."""

    is_trend: ClassVar[bool] = False
    """Whether it is only a count of events, which a backtest takes again at each cut-off."""

    def __init__(self, config: Any, train: Interactions, threads: int = 1) -> None:
        self.config, self.rows, self.threads = config, train, threads

    def solve(self) -> Scorer:
        raise NotImplementedError

    @classmethod
    def fit_job(cls, config: Any, job: Job) -> Fitted:
        job = replace(job, validation=None)  # Or `follow` would keep its rows in memory.

        def solve(rows: Interactions) -> Ranker:
            scorer = cls.solve_on(config, rows, job.threads)
            return Ranker(scorer, rows.without_reviews(), cls.fallback_for(rows, job))

        def follow(rows: Interactions, ages_fast: bool) -> Ranker:
            return solve(rows) if ages_fast or cls.is_trend else ranker.following(rows)

        ranker = solve(job.rows)
        return Fitted(ranker=ranker, config=config, follow=follow)

    @classmethod
    def solve_on(cls, config: Any, rows: Interactions, threads: int) -> Any:
        with blas_threads(1):  # Its idle threads would spin, and take cores from ours.
            return cls(config, rows, threads).solve()

    @classmethod
    def seconds_per_user(cls, config: Any, train: Interactions) -> float:
        """Roughly how long one user's list takes on one core."""
        return 1e-5 + (8e-10 + 2.2e-11 * getattr(config, "dim", 0)) * train.n_items
