"""Running a study, from its options to its folder."""

import platform
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.data.split import Split
from siftrec.study.folder import Folder
from siftrec.study.manifest import Manifest
from siftrec.study.options import StudyOptions
from siftrec.study.plan import Plan
from siftrec.study.workers import run_all
from siftrec.training.isolation import check_device

LIBRARIES = ("siftrec", "torch", "numpy", "scipy", "numba", "optuna")


def run_study(splits: Sequence[Split], options: StudyOptions, out: Path, command: str) -> None:
    check_device(options.device)
    for name, count in Counter(split.name for split in splits).items():
        if count > 1:
            raise SiftrecError(f"Two data sets are called {name!r}. Rename one.")
    folder = Folder(out)
    plans = [Plan(split, options, folder) for split in splits]
    folder.claim(file for split in splits for file in split.files)
    for plan in plans:
        _introduce(plan)
    failures = run_all([t for plan in plans for t in plan.tuning.values()], options.jobs, "Tuning")
    runs = [task for plan in plans for task in plan.runs()]
    failures |= run_all(runs, options.jobs, "Runs")
    if all(task.path in failures for task in runs):
        raise SiftrecError(f"No run finished. {runs[0].label}: {failures[runs[0].path]}")
    named = {kind: _names(getattr(options, kind)) for kind in ("models", "methods", "rules")}
    manifest = Manifest(
        command=command,
        options=options.model_dump() | named,
        versions={"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
        datasets=[plan.record(failures) for plan in plans],
    )
    folder.write_manifest(manifest)


def _introduce(plan: Plan) -> None:
    for line in plan.split.notes:
        note(line)
    for finding in plan.findings:
        note(f"{plan.split.name}: {finding.level}: {finding.message}")
    for reason in plan.grid.skipped:
        note(f"{plan.split.name}: skipped: {reason}")


def _names(components: Sequence) -> list[str]:
    return [getattr(component, "name", component) for component in components]
