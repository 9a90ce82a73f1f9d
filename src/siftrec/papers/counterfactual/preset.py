"""The options of the paper's main table, ablations and sweeps."""

import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from siftrec.common.errors import SiftrecError
from siftrec.models.registry import METHODS, MODELS
from siftrec.papers.counterfactual.report import ABLATION, FULL
from siftrec.papers.presets import change_options, load_arm
from siftrec.study.arms import Arm, read_study_file
from siftrec.study.options import CounterfactualOptions

PRESETS = Path(__file__).with_name("presets")
SEARCHES = ("cf-hard", "cf-soft")
ABLATIONS: dict[str, dict[str, Any]] = {
    f"{ABLATION}-{FULL}": {f"{method}.constrained": True for method in SEARCHES},
    f"{ABLATION}-cst": {"cf-soft.constrained": False},
    f"{ABLATION}-samp": {f"{method}.sampling": "none" for method in SEARCHES},
    f"{ABLATION}-kappa": {f"{method}.kappa": 0 for method in SEARCHES},
}
SWEEPS: dict[str, dict[str, Any]] = {
    **{f"kappa-{tenths}": {"cf-hard.kappa": -tenths / 10} for tenths in range(6)},
    **{f"mask-{size}": {"cf-hard.mask": size} for size in range(10, 101, 10)},
}


def plan(sources: Sequence[Any], given: dict[str, Any]) -> tuple[list[Arm], dict[str, list[Arm]]]:
    """Return the arms of the main table, and those of each ablation and sweep point by name."""
    options = CounterfactualOptions.parse(given)
    catalogued, values = read_study_file(PRESETS / "paper.toml")
    if options.aspects and len(sources) != 1:
        raise SiftrecError("--aspects is for one data set. Name that one alone.")
    arms = [_load_arm(source, values, options) for source in sources or catalogued]
    return arms, dict(_plan_experiments(arms, options))


def _load_arm(source: Any, values: dict[str, Any], overrides: CounterfactualOptions) -> Arm:
    if "yelp" in Path(source).name.lower():
        values = values | tomllib.loads((PRESETS / "yelp.toml").read_text(encoding="utf-8"))
    values = values | overrides.model_dump(include={"aspects"}, exclude_none=True)
    arm = load_arm(source, values, overrides)
    if arm.split.train.texts is None and arm.split.train.mentions is None:
        raise SiftrecError(
            f"{source} has no review text, which CF2 needs. Use a file that has, or give --aspects."
        )
    return arm


def _plan_experiments(
    arms: list[Arm], options: CounterfactualOptions
) -> Iterator[tuple[str, list[Arm]]]:
    """An experiment starts from the main table's base runs, and trains only second phases."""
    from siftrec.learned.aspects import Attends

    main = arms[0].options
    scorers = [model for model in MODELS.find_all(main.models) if issubclass(model, Attends)]
    asked = MODELS.find_all(options.ablation_models)
    if "ablation_models" in options.model_fields_set and set(asked) - set(scorers):
        raise SiftrecError("--ablation-model must name CF2 scorers that are in the main table.")
    models = tuple(model for model in asked if model in scorers) or tuple(scorers[:1])
    running = [method.name for method in METHODS.find_all(main.methods)]
    seeds = options.ablation_seeds or main.seeds
    for name, settings in (ABLATIONS | SWEEPS if options.sweeps == "yes" else ABLATIONS).items():
        methods = tuple(m for m in running if any(key.startswith(f"{m}.") for key in settings))
        if models and methods:
            values = {"models": models, "methods": methods, "settings": main.settings | settings}
            yield name, [change_options(arm, seeds=seeds, **values) for arm in arms]
