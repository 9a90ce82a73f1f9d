"""Turn a paper's preset, with the user's overrides, into the arms of a study."""

from dataclasses import replace
from typing import Any

from siftrec.common.errors import SiftrecError
from siftrec.common.options import share_out
from siftrec.data.loading import load
from siftrec.data.options import DataOptions
from siftrec.models.registry import METHODS, MODELS
from siftrec.study.arms import Arm, origin_of
from siftrec.study.options import ReproductionOptions, StudyOptions


def load_arm(source: Any, values: dict[str, Any], overrides: ReproductionOptions) -> Arm:
    """Load a data set with a preset's `values`, and apply the user's overrides."""
    data_options, preset = share_out(values, DataOptions, StudyOptions)
    given = overrides.model_dump(
        include=set(StudyOptions.model_fields), exclude_unset=True, exclude_none=True
    )
    models = MODELS.find_all(given.get("models", preset.models))
    if {cls.name for cls in models}.isdisjoint(preset.models):
        raise SiftrecError(f"--model must have one of the paper's: {', '.join(preset.models)}.")
    arm = Arm(load(source, data_options), preset, origin=origin_of(source, data_options))
    return change_options(arm, **given)


def change_options(arm: Arm, **values: Any) -> Arm:
    """Change the arm's options, and drop the settings of models and methods that no longer run."""
    options = arm.options.model_copy(update=values)
    running = [*MODELS.find_all(options.models), *METHODS.find_all(options.methods)]
    names = {cls.name for cls in running}
    settings = {
        key: value
        for key, value in options.settings.items()
        if names.issuperset(key.partition(".")[0].split("/"))
    }
    return replace(arm, options=options.model_copy(update={"settings": settings}))
