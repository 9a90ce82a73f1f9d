"""Choosing a model on validation data, testing it once, and then training it on every row."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from itertools import islice
from typing import Any, NamedTuple

from siftrec.common.component import Settings, Spec
from siftrec.common.console import note, stages, warn
from siftrec.common.errors import SiftrecError
from siftrec.common.threads import cores
from siftrec.data.interactions import Interactions
from siftrec.data.split import Parts, Split
from siftrec.evaluation.validation import DEPTH
from siftrec.fitting.auto.baselines import best_baseline
from siftrec.fitting.auto.choice import Member
from siftrec.fitting.options import FitOptions
from siftrec.fitting.recipe import Recipe, methods_for, workable_recipes
from siftrec.fitting.scoring import score_on_test
from siftrec.fitting.tuning import best_of, more_trials, search_space
from siftrec.learned.training.rules import RULES, Rule
from siftrec.models.estimator import Fitted, Job
from siftrec.models.options import Progress
from siftrec.models.popularity import Popularity
from siftrec.models.registry import MODELS, baselines_for
from siftrec.scoring.card import Candidate, Card
from siftrec.scoring.ids import IdMap
from siftrec.scoring.saved import Saved

DEFAULT_MODEL = "auto"

Stage = Callable[[str], Progress]


class Attempt(NamedTuple):
    recipe: Recipe
    fitted: Fitted
    candidate: Candidate


def fit(split: Split, options: FitOptions) -> Saved:
    parts = split.under("strict")
    _check_positives(parts.train, split)
    recipes, rule = _plan(
        options, parts, parts.train.resized(split.train.n_users, split.train.n_items)
    )
    running = {"options": options, "seed": options.seed, "threads": options.jobs or cores()}
    with stages() as begin:
        job = Job.of(parts, rules=[rule], is_shipped=True, **running)
        (recipe, chosen, _), candidates = _choose(recipes, job, begin)
        baseline = _baseline(recipe, chosen, job, begin)
        job = replace(job, validation=None, lengths=chosen.lengths)
        begin("Testing")
        facts = score_on_test(chosen, baseline, parts, job, options.k) | chosen.account
        recipe = replace(recipe, model=Spec(recipe.model.cls, chosen.config))
        periods = chosen.uses_periods
        del chosen, parts  # `Recipe.check` allowed for one model's memory.
        progress, everything = begin("Training on all rows"), split.everything(periods)
        job = replace(job, rows=everything.positives())
        negatives = everything.without_reviews().negatives()
        del everything
        _check_positives(job.rows, split)
        final = recipe.fit(replace(job, progress=progress))
    card = Card(
        siftrec=version("siftrec"),
        model=recipe.model.name,
        built_in=recipe.model.cls.is_built_in(),
        model_options=recipe.model.config.model_dump(mode="json"),
        method_options=recipe.method.config.model_dump(mode="json") if recipe.method else {},
        fit_options=options.model_dump(mode="json", exclude={"model", "method", "rule", "settings"})
        | {"rule": rule.name, "rule_options": rule.config.model_dump(mode="json")},
        dataset=split.name,
        strategy=split.strategy,
        fingerprint=split.fingerprint,
        candidates=candidates,
        negative=split.negative,
        **facts,
    )
    suspicion = final.suspicion()
    return Saved.of(
        replace(final.ranker, scorer=final.ranker.scorer.for_serving()),
        negatives,
        split.repeats,
        card=card,
        users=IdMap(split.user_ids.tolist()),
        items=IdMap(split.item_ids.tolist()),
        suspicion=suspicion,
        reading=split.reading,
        access=split.access,
    )


def _check_positives(rows: Interactions, split: Split) -> None:
    if not len(rows):
        raise SiftrecError(
            f"Every training event of {split.name} is negative: {split.negative}. Name the "
            "negative ones with --negative, or pass --negative none."
        )


def _plan(options: FitOptions, parts: Parts, rows: Interactions) -> tuple[list[Recipe], Spec[Rule]]:
    """What to try. `rows` have all users and items, so that the last stage cannot be refused."""
    models, rule = (
        MODELS.find_all(options.model or _default_models(options, parts)),
        RULES.find(options.rule),
    )
    has_epochs = any(model.has_epochs for model in models)
    is_weighted = (
        has_epochs and rows.weights is not None and "method" not in options.model_fields_set
    )
    methods = methods_for(models, ["weighted"] if is_weighted else options.method)
    if not has_epochs:
        without = f"{', '.join(model.name for model in models)} cannot use"
        if methods:
            raise SiftrecError(f"{without} a --method. Name a --model with epochs, such as gmf.")
        if (
            unused := {"epochs", "eval_every", "eval_steps", "rule", "device"}
            & options.model_fields_set
        ):
            warn(f"Having no epochs, {without} {' or '.join(sorted(unused))}.")
    if len(parts.valid) and (obstacle := rule.obstacle(parts.valid)):
        raise SiftrecError(f"The rule {rule.name} cannot run: {obstacle}.")
    settings = Settings(options.settings, [*models, *methods, rule])
    recipes, skipped = workable_recipes(models, methods, settings, rows, parts.train)
    if not recipes:
        raise SiftrecError(" ".join(skipped))
    for reason in skipped:
        warn(f"Skipped: {reason}")
    return recipes, settings.spec(rule)


def _default_models(options: FitOptions, parts: Parts) -> list[Any]:
    """The baselines compete too if the user would tune them, or has set their options."""
    is_for_others = any(not name.startswith(f"{DEFAULT_MODEL}.") for name in options.settings)
    return [DEFAULT_MODEL, *(baselines_for(parts) if options.tune or is_for_others else ())]


def _choose(recipes: list[Recipe], job: Job, begin: Stage) -> tuple[Attempt, list[Candidate]]:
    """The best attempt, and every candidate in order. Without validation rows, the first stands."""
    candidates: list[Candidate] = []

    def attempt(recipe: Recipe) -> Attempt:
        name, trials = recipe.model.name, job.options.tune
        if trials and job.validation and search_space(recipe, job.rows):
            tried, advance = [], begin(f"Tuning {name}")
            for trial in islice(more_trials(recipe, job, []), trials):
                tried.append(trial)
                advance(len(tried) / trials)
            recipe = best_of(recipe, tried)
        fitted = recipe.fit(replace(job, progress=begin(f"Fitting {name}")))
        method, score = recipe.method and recipe.method.name, fitted.validation_score(job)
        candidates.append(
            found := Candidate(model=name, method=method, epoch=fitted.epoch, validation=score)
        )
        if score is None:
            note(f"There are no validation rows to choose by, so {found.label} has its defaults.")
        else:
            lines = fitted.account.get(
                "reasons", [f"Validation NDCG@{DEPTH} {score:.4f}: {found.label}"]
            )
            note("\n".join(lines))
        return Attempt(recipe, fitted, found)

    attempts = map(attempt, recipes if job.validation else recipes[:1])
    best = max(attempts, key=lambda tried: tried.candidate.validation or 0)
    return best, sorted(candidates, key=lambda candidate: -(candidate.validation or 0))


def _baseline(recipe: Recipe, chosen: Fitted, job: Job, begin: Stage) -> Spec[Any]:
    """The best simple model on validation data, which a search has found already."""
    if found := chosen.account.get("baseline"):
        return Member(**found).spec
    if not job.validation:
        return Spec.of(Popularity)
    return best_baseline(recipe.model, replace(job, progress=begin("Trying the baselines")))
