"""The studies that reproduce Zeng, Lu and Zhang (RecSys 2025)."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from siftrec.common.errors import SiftrecError
from siftrec.common.options import share_out
from siftrec.data.loading import load
from siftrec.data.options import DataOptions
from siftrec.methods import METHODS
from siftrec.models import MODELS
from siftrec.study.file import read_study_file
from siftrec.study.manifest import BY_STEPS, SHORT, Manifest
from siftrec.study.options import ReproductionOptions, StudyOptions
from siftrec.study.plan import Arm
from siftrec.study.runner import run_study

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
SHORT_EPOCHS, STEPS = 10, 200


def reproduce(
    sources: Sequence[Any], options: ReproductionOptions, out: Path, command: str
) -> None:
    """The paper's grid in `out`, and its two discussion experiments in folders within it."""
    wanted = {_preset_of(source): source for source in sources} or dict.fromkeys(PRESETS)
    arms = [_arm(name, source, options) for name, source in wanted.items()]
    epochs = min(options.epochs or SHORT_EPOCHS, SHORT_EPOCHS)
    experiments = {
        SHORT: [_changed(arm, epochs=epochs, eval_every=1) for arm in arms],
        BY_STEPS: [
            _changed(arm, epochs=epochs, eval_steps=STEPS)
            for arm in arms
            if arm.split.name == "adressa"
        ],
    }
    experiments = {name: arms for name, arms in experiments.items() if arms}
    run_study(arms, out, Manifest(command=command, paper="denoising", experiments=[*experiments]))
    for name, changed in experiments.items():
        run_study(changed, out / name, Manifest(command=command), experiment=name)


def _preset_of(source: Any) -> str:
    name = Path(source).resolve().name.lower()
    if preset := next((preset for preset in PRESETS if preset in name), None):
        return preset
    raise SiftrecError(
        f"The paper has no settings for {source}. Its name must contain {', '.join(PRESETS)}: the "
        "paper's splits, which `siftrec list` shows as denoising-NAME. For other data, use `bench`."
    )


def _arm(name: str, source: Any, narrowing: ReproductionOptions) -> Arm:
    (catalogued,), values = read_study_file(PRESETS[name])
    data_options, preset = share_out(values, DataOptions, StudyOptions)
    options = preset.model_copy(update=narrowing.model_dump(exclude_unset=True, exclude_none=True))
    running = [*MODELS.find_all(options.models), *METHODS.find_all(options.methods)]
    names = {cls.name for cls in running}
    if names.isdisjoint(preset.models):
        raise SiftrecError(f"--model must have one of the paper's: {', '.join(preset.models)}.")
    settings = {
        key: value
        for key, value in preset.settings.items()
        if names.issuperset(key.partition(".")[0].split("/"))
    }
    split = replace(load(source or catalogued, data_options), name=name)
    return _changed(Arm(split, options), settings=settings)


def _changed(arm: Arm, **values: Any) -> Arm:
    return replace(arm, options=arm.options.model_copy(update=values))
