"""Choosing a model on validation data, testing it once, and then training it on every row."""

from dataclasses import replace
from importlib.metadata import version
from itertools import islice
from typing import Any, NamedTuple

from rich.progress import Progress as Bars

from siftrec.common.component import Settings, Spec
from siftrec.common.console import note, progress_bars
from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Interactions
from siftrec.data.split import Parts, Split
from siftrec.evaluation.holdout import Holdout
from siftrec.fitting.auto.blend import Blend, holdout_for
from siftrec.fitting.auto.search import search, solved_blend, unsearched
from siftrec.fitting.options import FitOptions
from siftrec.fitting.recipe import Recipe, workable, yardsticks_for
from siftrec.fitting.tuning import best_of, more_trials, search_space
from siftrec.learned.method import ERM
from siftrec.learned.methods import METHODS
from siftrec.learned.methods.weighted import Weighted
from siftrec.learned.model import Learned, Model
from siftrec.learned.training.isolation import check_device, isolated
from siftrec.learned.training.loop import Progress, Trained, train
from siftrec.learned.training.rules import RULES, Rule
from siftrec.learned.training.schedule import Schedule
from siftrec.learned.training.validation import DEPTH, Validation
from siftrec.models import MODELS
from siftrec.models.auto import Auto
from siftrec.scoring.card import Candidate, Card
from siftrec.scoring.ids import IdMap
from siftrec.scoring.ranking import by_popularity
from siftrec.scoring.saved import Saved, is_built_in


class Attempt(NamedTuple):
    recipe: Recipe
    candidate: Candidate
    model: Model
    lengths: tuple[float, ...] = ()


def fit(split: Split, options: FitOptions) -> Saved:
    check_device(options.device)
    parts, everything = split.under("strict"), split.everything()
    everything, negatives = everything.positives(), everything.negatives().only_pairs()
    if not (len(everything) and len(parts.train)):
        raise SiftrecError(
            f"Every training event of {split.name} is negative: {split.negative}. Name the "
            "negative ones with --negative, or pass --negative none."
        )
    recipes, rule = _plan(options, parts, everything)
    with progress_bars() as bars:
        choose = _choose if len(Validation.targets(parts)) else _take_first
        (recipe, _, model, lengths), candidates, account = choose(
            recipes, rule, parts, options, bars
        )
        test, config = _test(model, parts, options.k), model.config
        del model  # `Recipe.check` allowed for one model's memory.
        progress = _bar(bars, "Training on all rows")
        if isinstance(config, Blend.Config):
            rows = split.everything(periods=True).positives() if config.periods else everything
            final = Trained(solved_blend(config, rows))
        else:
            config, account = recipe.model.config, {}
            final = train(
                recipe, everything, options, options.seed, lengths=lengths, progress=progress
            )
    with isolated():
        suspicion = final.method.suspicion().numpy(force=True) if final.method else None
    card = Card(
        siftrec=version("siftrec"),
        model=recipe.model.name,
        built_in=is_built_in(recipe.model.cls),
        model_options=config.model_dump(mode="json"),
        method_options=recipe.method.config.model_dump(mode="json"),
        fit_options=options.model_dump(mode="json", exclude={"model", "method", "rule", "settings"})
        | {"rule": rule.name, "rule_options": rule.config.model_dump(mode="json")},
        dataset=split.name,
        strategy=split.strategy,
        fingerprint=split.fingerprint,
        candidates=candidates,
        negative=split.negative,
        **test,
        **account,
    )
    users, items = IdMap(split.user_ids.tolist()), IdMap(split.item_ids.tolist())
    return Saved(
        card, final.model.cpu(), users, items, suspicion, negatives, split.repeats, split.access
    )


def _plan(
    options: FitOptions, parts: Parts, everything: Interactions
) -> tuple[list[Recipe], Spec[Rule]]:
    """What to try. It is checked against all rows too, so that the last stage cannot be refused."""
    models = MODELS.find_all(options.model or _default_models(options, everything))
    methods, rule = METHODS.find_all(options.method), RULES.find(options.rule)
    if not any(issubclass(model, Learned) for model in models):
        without = f"{', '.join(model.name for model in models)} cannot use"
        if methods != [ERM]:
            raise SiftrecError(f"{without} a --method. Name a --model with epochs, such as gmf.")
        if unused := {"epochs", "eval_every", "eval_steps", "rule"} & options.model_fields_set:
            note(f"Having no epochs, {without} {' or '.join(sorted(unused))}.")
    if everything.weights is not None and any(issubclass(model, Learned) for model in models):
        methods = methods if "method" in options.model_fields_set else [Weighted]
    if len(parts.valid) and (obstacle := rule.obstacle(parts.valid)):
        raise SiftrecError(f"The rule {rule.name} cannot run: {obstacle}.")
    settings = Settings(options.settings, [*models, *methods, rule])
    recipes, skipped = workable(models, methods, settings, everything, parts.train)
    if not recipes:
        raise SiftrecError(" ".join(skipped))
    for reason in skipped:
        note(f"Skipped: {reason}")
    return recipes, settings.spec(rule)


def _default_models(options: FitOptions, everything: Interactions) -> list[type[Model]]:
    """The yardsticks compete with `auto` if the user would tune them, or has set their options."""
    is_for_others = any(not name.startswith(f"{Auto.name}.") for name in options.settings)
    return [Auto, *(yardsticks_for(everything) if options.tune or is_for_others else ())]


def _choose(
    recipes: list[Recipe], rule: Spec[Rule], parts: Parts, options: FitOptions, bars: Bars
) -> tuple[Attempt, list[Candidate], dict[str, Any]]:
    """The best attempt, every candidate, and any account that `auto` gives of itself."""
    validation = Validation.of(parts)
    candidates: list[Candidate] = []
    account: dict[str, Any] = {}

    def searched(recipe: Recipe) -> Attempt:
        config = recipe.model.changed(refit=recipe.model.config.refit is not False).config
        found = search(config, validation, options.seed, _bar(bars, "Searching"))
        note("\n".join(found.reasons))
        account.update(found.account)
        candidates.append(
            Candidate(model=Auto.name, method=None, epoch=0, validation=found.validation)
        )
        return Attempt(recipe, candidates[-1], found.blend)

    def attempt(recipe: Recipe) -> Attempt:
        if recipe.is_auto:
            return searched(recipe)
        if options.tune and search_space(recipe):
            trials = islice(more_trials(recipe, validation, options, []), options.tune)
            label = f"Tuning {recipe.model.name}"
            recipe = best_of(recipe, list(bars.track(trials, options.tune, description=label)))
        trained = train(
            recipe,
            parts.train,
            options,
            options.seed,
            validation=validation,
            rules=[rule],
            progress=_bar(bars, f"Training {recipe.model.name}"),
        )
        epoch = trained.choose(rule.name)
        with isolated():
            score = validation.score(trained.model.ranker())
        method = recipe.method.name if recipe.has_epochs else None
        candidate = Candidate(model=recipe.model.name, method=method, epoch=epoch, validation=score)
        note(f"Validation NDCG@{DEPTH} {score:.4f}: {candidate.label}")
        candidates.append(candidate)
        return Attempt(recipe, candidate, trained.model, trained.lengths(rule.name))

    best = max(map(attempt, recipes), key=lambda tried: tried.candidate.validation or 0)
    return best, sorted(candidates, key=lambda candidate: -(candidate.validation or 0)), account


def _take_first(
    recipes: list[Recipe], rule: Spec[Rule], parts: Parts, options: FitOptions, bars: Bars
) -> tuple[Attempt, list[Candidate], dict[str, Any]]:
    """As `_choose`, for a log that is too small to hold out validation rows."""
    recipe, lengths = recipes[0], ()
    if recipe.is_auto:
        model: Model = solved_blend(unsearched(recipe.model.config, parts.repeats), parts.train)
    else:
        model = train(recipe, parts.train, options, options.seed).model
    method = recipe.method.name if recipe.has_epochs else None
    epoch = Schedule.of(options, recipe.model.config).planned_epochs if method else 0
    candidate = Candidate(model=recipe.model.name, method=method, epoch=epoch, validation=None)
    note(f"There are no validation rows to choose by, so {candidate.label} has its defaults.")
    return Attempt(recipe, candidate, model, lengths), [candidate], {}


def _test(model: Model, parts: Parts, ks: tuple[int, ...]) -> dict[str, Any]:
    test = Holdout.of_test(parts).only_clean()
    if not len(test.users):
        return {"test_users": 0, "test": {}, "test_popularity": {}}
    with isolated():
        return {
            "test_users": len(test.users),
            "test": holdout_for(model, test).metrics(model.ranker(), ks),
            "test_popularity": replace(test, popular_in=None).metrics(
                by_popularity(model.history), ks
            ),
        }


def _bar(bars: Bars, label: str) -> Progress:
    task = bars.add_task(label, total=1)
    return lambda done: bars.update(task, completed=done)
