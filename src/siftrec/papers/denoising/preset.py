"""The options of the paper's grid and its two discussion experiments."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from siftrec.common.errors import SiftrecError
from siftrec.papers.denoising.paper import BY_STEPS, SHORT
from siftrec.papers.presets import change_options, load_arm
from siftrec.study.arms import Arm, read_study_file
from siftrec.study.options import ReproductionOptions

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
SHORT_EPOCHS, STEPS = 10, 200


def plan(sources: Sequence[Any], given: dict[str, Any]) -> tuple[list[Arm], dict[str, list[Arm]]]:
    """Return the arms of the paper's grid, and those of each discussion experiment by name."""
    options = ReproductionOptions.parse(given)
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
    return arms, {name: others for name, others in experiments.items() if others}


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
