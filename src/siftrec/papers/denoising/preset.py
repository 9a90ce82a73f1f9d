"""Run the paper's grid and its two discussion experiments."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from siftrec.common.errors import SiftrecError
from siftrec.papers.denoising.paper import BY_STEPS, SHORT
from siftrec.papers.presets import change_options, load_arm
from siftrec.study.file import read_study_file
from siftrec.study.options import ReproductionOptions
from siftrec.study.planning.plan import Arm
from siftrec.study.runner import run_study
from siftrec.study.storage.manifest import Manifest

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
SHORT_EPOCHS, STEPS = 10, 200


def reproduce(
    sources: Sequence[Any], options: ReproductionOptions, out: Path, command: str
) -> pd.DataFrame | None:
    """Run the paper's grid in `out`, and its two discussion experiments in folders within it."""
    wanted = {_find_preset(source): source for source in sources} or dict.fromkeys(PRESETS)
    arms = [_load_arm(name, source, options) for name, source in wanted.items()]
    epochs = min(options.epochs or SHORT_EPOCHS, SHORT_EPOCHS)
    experiments = {
        SHORT: [change_options(arm, epochs=epochs, eval_every=1) for arm in arms],
        BY_STEPS: [
            change_options(arm, epochs=epochs, eval_steps=STEPS)
            for arm in arms
            if arm.split.name == "adressa"
        ],
    }
    experiments = {name: arms for name, arms in experiments.items() if arms}
    return run_study(arms, out, Manifest(command=command, paper="denoising"), experiments)


def _find_preset(source: Any) -> str:
    name = Path(source).resolve().name.lower()
    if preset := next((preset for preset in PRESETS if preset in name), None):
        return preset
    raise SiftrecError(
        f"The paper has no settings for {source}. Its name must contain {', '.join(PRESETS)}: the "
        "paper's splits, which `siftrec list` shows as denoising-NAME. For other data, use `bench`."
    )


def _load_arm(name: str, source: Any, overrides: ReproductionOptions) -> Arm:
    (catalogued,), values = read_study_file(PRESETS[name])
    arm = load_arm(source or catalogued, values, overrides)
    return replace(arm, split=replace(arm.split, name=name))
