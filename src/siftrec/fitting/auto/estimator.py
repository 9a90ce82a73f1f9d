"""`auto` as an estimator: it searches if it has validation rows, and then solves what it chose."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any, cast

from siftrec.common.component import Spec
from siftrec.common.threads import blas_threads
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
from siftrec.models.trending import Lift
from siftrec.scoring.ranking import Fallback, Ranker
from siftrec.scoring.scorers import Blend, Scorer
from siftrec.scoring.widened import Widened


class Auto(Estimator):
    """Searches the closed-form models within a time budget, and blends the best."""

    Config = AutoOptions

    @classmethod
    def fit_job(cls, config: AutoOptions, job: Job) -> Fitted:
        if job.validation is None:
            choice = config if isinstance(config, Choice) else _default_choice(config, job.repeats)
            return _fitted(choice, job)
        is_refit = job.is_shipped if config.refit is None else config.refit
        with blas_threads(1):
            search = BlendSearch(config.model_copy(update={"refit": is_refit}), job)
            choice, solved, account = search.run()
        del search
        # With periods, `recent` is solved on the training rows as if they were one moment.
        rows = merged(job.rows, periods=True) if choice.periods else job.rows
        fitted = _fitted(choice, replace(job, rows=rows), solved)
        score = job.validation.score(fitted.rankers, job.threads)
        if is_refit:
            del fitted, solved  # Their memory is freed for their successors.
            parts = job.rows, job.validation.rows, job.validation.aside
            rows = merged(*parts, periods=choice.periods).positives()
            fitted = _fitted(choice, replace(job, rows=rows))
        account |= {"is_refit": is_refit}
        return replace(fitted, validation=score, uses_periods=choice.periods, account=account)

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


def _fitted(choice: Choice, job: Job, solved: Sequence[Scorer] = ()) -> Fitted:
    """`solved` has the members' scorers, if they are known."""
    threads, specs = job.threads, [member.spec for member in choice.members]
    needs_shared_items = not job.repeats and all(spec.cls is not Profiles for spec in specs)

    def ranker_on(rows: Interactions, kept: Sequence[Scorer | None]) -> Ranker:
        def solve(spec: Spec[Any]) -> Any:
            return spec.cls.solve_on(spec.config, rows, threads)

        members = tuple(scorer or solve(spec) for spec, scorer in zip_longest(specs, kept))
        lift = solve(Spec(Lift, choice.lift)).counts if choice.lift else None
        blend = Blend(members, tuple(member.weight for member in choice.members), lift)
        fallback = Fallback.of(rows, needs_shared_items, popular=solve(choice.newcomers.spec))
        return Ranker(blend, rows.without_reviews(), fallback)

    def follow(rows: Interactions, ages_fast: bool) -> Ranker:
        pairs = zip(specs, cast(Blend, first.scorer.for_later_rows()).members, strict=True)
        n_items = first.rows.n_items
        kept = [
            None if spec.cls.is_trend else Widened(scorer, n_items, 0) for spec, scorer in pairs
        ]
        return ranker_on(rows, () if ages_fast else kept)

    first = ranker_on(job.rows, solved)
    return Fitted(ranker=first, config=choice, follow=follow)
