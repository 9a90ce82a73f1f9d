"""Run a study, from its options to its folder."""

import platform
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from math import inf
from pathlib import Path

import pandas as pd

from siftrec.common.console import note, warn
from siftrec.common.errors import SiftrecError
from siftrec.study.arms import Arm
from siftrec.study.dry_run import list_tasks
from siftrec.study.execution.local import Machine
from siftrec.study.execution.pool import Backend, resolve_device
from siftrec.study.execution.tasks import Task
from siftrec.study.execution.workers import run_tasks
from siftrec.study.planning.plan import Plan
from siftrec.study.record import record
from siftrec.study.storage.folder import Folder
from siftrec.study.storage.manifest import Manifest
from siftrec.study.storage.store import Store

LIBRARIES = ("siftrec", "torch", "numpy", "scipy", "numba", "optuna")


def run_study(
    arms: Sequence[Arm],
    out: Path,
    about: Manifest,
    experiments: Mapping[str, Sequence[Arm]] | None = None,
) -> pd.DataFrame | None:
    """Run the tasks that the store lacks, and write `about`, completed, as the manifest.

    Each experiment is a further study in `out / name`, which shares the store. A dry run writes
    nothing, and returns the table of tasks.
    """
    folder, options, experiments = Folder(out), arms[0].options, experiments or {}
    inputs = [file for arm in arms for file in arm.split.files]
    for each in (folder, *(Folder(out, name) for name in experiments)):
        each.check(inputs)
    with ExitStack() as stack:
        backend: Backend = Machine()
        if options.scheduler:
            _plan(arms, folder.store, "cpu", inf)  # Report bad options before waiting for workers.
            backend = _connect(options.scheduler, stack)
        target = folder.store, resolve_device(options.device, backend.has_cuda), backend.memory
        plans = _plan(arms, *target)
        if not options.dry_run:
            stack.enter_context(folder.lock())
        for line, log in dict(_describe_data(plans)).items():
            log(line)
        if options.dry_run:
            further = {name: _plan(others, *target) for name, others in experiments.items()}
            return list_tasks({"": plans} | further, backend, folder.store)
        manifest = _execute(plans, backend, folder, about)
        for name, others in experiments.items():
            with (inner := Folder(out, name)).lock():
                _execute(_plan(others, *target), backend, inner, Manifest(command=about.command))
            # An experiment is listed only once it is done, so that no report includes a stale one.
            manifest.experiments.append(name)
            folder.write_manifest(manifest)
    return None


def _connect(address: str, stack: ExitStack) -> Backend:
    try:
        from siftrec.study.execution.cluster import Cluster
    except ModuleNotFoundError as error:
        raise SiftrecError(
            f"--scheduler needs {error.name}. Install it with: pip install distributed"
        ) from None
    return stack.enter_context(closing(Cluster(address)))


def _plan(arms: Sequence[Arm], store: Store, device: str, memory: float | None) -> list[Plan]:
    arms = [replace(a, options=a.options.model_copy(update={"device": device})) for a in arms]
    plans = [Plan(arm, store, memory, is_only=len(arms) == 1) for arm in arms]
    for name, count in Counter(plan.split.name for plan in plans).items():
        if count > 1:
            raise SiftrecError(
                f"Two data sets are called {name!r}. Rename one, or pass a dict by name."
            )
    return plans


def _execute(plans: Sequence[Plan], backend: Backend, folder: Folder, about: Manifest) -> Manifest:
    """Run the tuning and then the runs, and write the folder's manifest."""
    failures: dict[str, str] = {}

    def run(stage: str, tasks: Sequence[Task]) -> None:
        title = f"{stage} of {folder.experiment}" if folder.experiment else stage
        failures.update(run_tasks(backend, folder.store, tasks, title))

    def is_tuned(plan: Plan, label: str) -> bool:
        return not plan.tuning_failure(label, failures)

    run("Tuning", [search for plan in plans for search in plan.searches.values()])
    later = [s for p in plans for label, s in p.later_searches.items() if is_tuned(p, label)]
    run("Further tuning", later)
    runs = [r for p in plans for label, runs in p.runs.items() if is_tuned(p, label) for r in runs]
    run("Runs", runs)
    if all(task.key in failures for task in runs):
        first = runs[0] if runs else next(s for p in plans for s in p.searches.values())
        cause = failures.get(first.key) or next(iter(failures.values()))
        raise SiftrecError(f"No run finished. {first.label}: {cause}")
    options = plans[0].options.model_dump(exclude={"dry_run", "scheduler"})
    for kind in ("models", "methods", "rules"):
        options[kind] = [getattr(each, "name", each) for each in getattr(plans[0].options, kind)]
    datasets = [record(plan, folder, failures) for plan in plans]
    facts = {"options": options, "versions": _read_versions(), "datasets": datasets}
    folder.write_manifest(manifest := about.model_copy(update=facts, deep=True))
    return manifest


def _describe_data(plans: Sequence[Plan]) -> Iterator[tuple[str, Callable[[str], None]]]:
    has_several = len({plan.arm.split.name for plan in plans}) > 1
    for plan in plans:
        for line in plan.split.notes:
            yield f"{plan.arm.split.name}: {line}" if has_several else line, note
        for finding in plan.data.findings:
            log = warn if finding.level == "warning" else note
            yield f"{plan.split.name}: {finding.level}: {finding.message}", log
        for reason in plan.grid.skipped:
            yield f"{plan.split.name}: skipped: {reason}", warn


def _read_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions
