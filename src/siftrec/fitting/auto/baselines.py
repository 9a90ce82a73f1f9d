"""The simple models that `fit` compares any model with, chosen on validation data."""

from dataclasses import replace
from math import inf
from typing import Any

from siftrec.common.component import Spec
from siftrec.common.threads import blas_threads
from siftrec.data.interactions import Interactions
from siftrec.evaluation.backtest import Window
from siftrec.evaluation.validation import Validation
from siftrec.fitting.auto.choice import AutoOptions
from siftrec.fitting.auto.popular import PopularLists
from siftrec.fitting.auto.trials import Trials, Tried
from siftrec.models.ease import EASE
from siftrec.models.estimator import Job
from siftrec.models.itemknn import ItemKNN
from siftrec.models.repeat import Repeat

LEAST_BUDGET = 3
EASE_SHARE = 0.35
"""It runs only within this share of the budget. The other baselines are quick, and always run."""


class Baselines:
    """The first stage of a search: lists for everyone, tuned, and then the plain models."""

    def __init__(self, config: AutoOptions, job: Job, left_out: type | None = None) -> None:
        assert job.validation
        data = _readable(job.validation, config)
        self.trials = trials = Trials(
            data, config.budget_for(data.train), job.threads, job.progress
        )
        self.judge = trials.judge_of(data.backtest.only_histories() or data.backtest)
        has_periods = bool(config.refit) and data.train.times is None and not data.is_random
        self.lists = PopularLists(trials, has_periods)
        self.popular = self.lists.search(self.judge)
        self.plain: dict[type, Tried] = {}
        for model in (Repeat, ItemKNN, EASE) if job.repeats else (ItemKNN, EASE):
            limit = trials.share(EASE_SHARE) if model is EASE else inf
            suits = data.train.n_items <= model.practical_items and model is not left_out
            if suits and (tried := trials.attempt(Spec.of(model), self.judge, limit)):
                self.plain[model] = tried
        every = self.popular.plain, self.popular.best, *self.plain.values()
        self.best = max(every, key=lambda tried: tried.scores.plain.mean())


def best_baseline(model: Spec[Any], job: Job) -> Spec[Any]:
    """The best rival of this model. The budget is about what the model itself took."""
    seconds = max(model.cls.seconds(model.config, job.rows), LEAST_BUDGET)
    options = AutoOptions(reviews=False, budget=min(seconds, AutoOptions().budget_for(job.rows)))
    with blas_threads(1):
        return Baselines(options, job, left_out=model.cls).best.spec


def _readable(data: Validation, config: AutoOptions) -> Validation:
    def rows_of(rows: Interactions) -> Interactions:
        rows = rows if config.signal else replace(rows, signal=None, clean=None, types=None)
        return rows if config.reviews else rows.without_reviews()

    train, backtest = rows_of(data.train), data.backtest
    windows = tuple(
        Window(
            replace(holdout, targets=rows_of(holdout.targets)),
            rows_of(rows) if is_later else train,
            is_later,
        )
        for holdout, rows, is_later in backtest.windows
    )
    backtest = replace(backtest, windows=windows)
    return replace(data, train=train, rows=rows_of(data.rows), backtest=backtest)
