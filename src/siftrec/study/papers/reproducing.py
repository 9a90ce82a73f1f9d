"""What the papers' studies share: a preset narrowed by the user, and further experiments."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from siftrec.common.errors import SiftrecError
from siftrec.learned.methods import METHODS
from siftrec.models import MODELS
from siftrec.study.options import ReproductionOptions, StudyOptions
from siftrec.study.planning.plan import Arm
from siftrec.study.runner import run_study
from siftrec.study.storage.folder import Folder
from siftrec.study.storage.manifest import Manifest


def narrowed(preset: StudyOptions, narrowing: ReproductionOptions) -> StudyOptions:
    given = narrowing.model_dump(
        include=set(StudyOptions.model_fields), exclude_unset=True, exclude_none=True
    )
    options = preset.model_copy(update=given)
    if {cls.name for cls in MODELS.find_all(options.models)}.isdisjoint(preset.models):
        raise SiftrecError(f"--model must have one of the paper's: {', '.join(preset.models)}.")
    return _without_idle_settings(options)


def run_paper(
    arms: list[Arm], experiments: dict[str, list[Arm]], out: Path, about: Manifest
) -> None:
    """The manifest lists an experiment only once it is done, so no report mixes in an old one."""
    run_study(arms, out, about)
    for name, others in experiments.items():
        run_study(others, out / name, Manifest(command=about.command), experiment=name)
        if not arms[0].options.dry_run:
            manifest = Folder(out).read_manifest()
            manifest.experiments.append(name)
            Folder(out).write_manifest(manifest)


def changed(arm: Arm, **values: Any) -> Arm:
    return replace(arm, options=_without_idle_settings(arm.options.model_copy(update=values)))


def _without_idle_settings(options: StudyOptions) -> StudyOptions:
    running = [*MODELS.find_all(options.models), *METHODS.find_all(options.methods)]
    names = {cls.name for cls in running}
    settings = {
        key: value
        for key, value in options.settings.items()
        if names.issuperset(key.partition(".")[0].split("/"))
    }
    return options.model_copy(update={"settings": settings})
