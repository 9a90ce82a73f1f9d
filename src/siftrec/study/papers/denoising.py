"""The studies that reproduce Zeng, Lu and Zhang (RecSys 2025)."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from siftrec.common.errors import SiftrecError
from siftrec.common.options import share_out
from siftrec.data.loading import load
from siftrec.data.options import DataOptions
from siftrec.study.file import read_study_file
from siftrec.study.options import ReproductionOptions, StudyOptions
from siftrec.study.papers.reproducing import changed, narrowed, run_paper
from siftrec.study.planning.plan import Arm, origin_of
from siftrec.study.storage.manifest import BY_STEPS, SHORT, Manifest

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
        SHORT: [changed(arm, epochs=epochs, eval_every=1) for arm in arms],
        BY_STEPS: [
            changed(arm, epochs=epochs, eval_steps=STEPS)
            for arm in arms
            if arm.split.name == "adressa"
        ],
    }
    experiments = {name: arms for name, arms in experiments.items() if arms}
    run_paper(arms, experiments, out, Manifest(command=command, paper="denoising"))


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
    options, source = narrowed(preset, narrowing), source or catalogued
    split = replace(load(source, data_options), name=name)
    return Arm(split, options, origin=origin_of(source, data_options))
