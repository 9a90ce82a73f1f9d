"""`auto` as an estimator: it searches if it has validation rows, and then solves what it chose."""

from dataclasses import replace
from typing import Any

from siftrec.common.component import Spec
from siftrec.data.interactions import Interactions
from siftrec.data.merging import merged
from siftrec.evaluation.validation import USERS_ACROSS_MODELS
from siftrec.fitting.auto.choice import AutoOptions, Choice, Member
from siftrec.fitting.auto.search import BlendSearch
from siftrec.models.ease import EASE
from siftrec.models.estimator import Estimator, Fitted, Job
from siftrec.models.itemknn import ItemKNN
from siftrec.models.popularity import Popularity
from siftrec.models.profiles import Profiles
from siftrec.models.repeat import Repeat
from siftrec.scoring.ranking import Fallback, Ranker
from siftrec.scoring.scorers import Blend


class Auto(Estimator):
    """Searches the closed-form models within a time budget, and blends the best."""

    Config = AutoOptions

    @classmethod
    def fit_job(cls, config: AutoOptions, job: Job) -> Fitted:
        if job.validation is None:
            choice = config if isinstance(config, Choice) else _default_choice(config, job.repeats)
            return Fitted(ranker=_solve(choice, job), config=choice)
        is_refit = job.is_shipped if config.refit is None else config.refit
        choice, solved, account = BlendSearch(
            config.model_copy(update={"refit": is_refit}), job
        ).run()
        ranker = _ranker(choice, solved, job)
        score = job.validation.score(ranker, job.threads)
        if is_refit:
            del ranker, solved  # Their memory is freed for their successors.
            parts = job.rows, job.validation.rows, job.validation.aside
            ranker = _solve(
                choice, replace(job, rows=merged(*parts, periods=choice.periods).positives())
            )
        return Fitted(
            ranker=ranker,
            config=choice,
            validation=score,
            uses_periods=choice.periods,
            account=account | {"is_refit": is_refit},
        )

    @classmethod
    def prepared(cls, train: Interactions) -> Interactions:
        return train

    @classmethod
    def sees_labels(cls, config: AutoOptions, *parts: Interactions) -> bool:
        return config.signal and any(rows.has_signal or rows.types is not None for rows in parts)

    @classmethod
    def memory(cls, config: AutoOptions, train: Interactions) -> float:
        """The three EASEs that may be held at once, and the pool that blends are tried in."""
        square = EASE.memory(EASE.Config(), train) if train.n_items <= EASE.practical_items else 0
        return 3 * square + 40_000 * min(train.n_users, USERS_ACROSS_MODELS)

    @classmethod
    def least_memory(cls, config: AutoOptions, train: Interactions) -> float:
        """It leaves out any candidate that does not fit."""
        return 8 * train.n_items

    @classmethod
    def seconds(cls, config: AutoOptions, train: Interactions) -> float:
        return config.budget_for(train)


def _default_choice(config: AutoOptions, repeats: bool) -> Choice:
    """For a log with nothing to validate on: neighbours, which need no tuning to be sensible."""
    members = tuple(
        Member.of(Spec.of(cls)) for cls in ([ItemKNN, Repeat] if repeats else [ItemKNN])
    )
    return Choice(**config.model_dump(), members=members, newcomers=Member.of(Spec.of(Popularity)))


def _solve(choice: Choice, job: Job) -> Ranker:
    specs = [member.spec for member in (*choice.members, choice.newcomers)]
    return _ranker(choice, [s.cls.solve_on(s.config, job.rows, job.threads) for s in specs], job)


def _ranker(choice: Choice, solved: list[Any], job: Job) -> Ranker:
    """`solved` has the members' scorers, and then that of the newcomers."""
    blend = Blend(tuple(solved[:-1]), tuple(member.weight for member in choice.members))
    needs_shared_items = not job.repeats and all(m.model != Profiles.name for m in choice.members)
    fallback = Fallback.of(job.rows, needs_shared_items, popular=solved[-1])
    return Ranker(blend, job.rows.without_reviews(), fallback)
