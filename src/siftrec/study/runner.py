"""Running a study, from its options to its folder."""

import platform
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from math import inf
from pathlib import Path

from siftrec.common.console import note, warn
from siftrec.common.errors import SiftrecError
from siftrec.study.execution.forecast import forecast
from siftrec.study.execution.local import Machine
from siftrec.study.execution.pool import Site
from siftrec.study.execution.tasks import Task
from siftrec.study.execution.workers import run_all
from siftrec.study.planning.plan import Arm, Plan
from siftrec.study.record import record
from siftrec.study.session import session
from siftrec.study.storage.folder import Folder
from siftrec.study.storage.manifest import Manifest
from siftrec.study.storage.store import Store

LIBRARIES = ("siftrec", "torch", "numpy", "scipy", "numba", "optuna")


def run_study(arms: Sequence[Arm], out: Path, about: Manifest, experiment: str = "") -> None:
    """Run what the store does not hold yet, and write the manifest: `about`, completed.

    An `experiment`'s folder is `parent / experiment`, and it shares the parent's store. A dry run
    only adds to the session's forecast.
    """
    folder, options = Folder(out, experiment), arms[0].options
    folder.check([file for arm in arms for file in arm.split.files])
    with session() as command:
        site: Site = Machine()
        if options.scheduler:
            _plans(arms, folder.store, "cpu", inf)  # A mistake should not wait for the cluster.
            site = command.cluster(options.scheduler)
        plans = _plans(arms, folder.store, site.device(options.device), site.memory)
        if not options.dry_run:
            command.hold(folder)
        if not experiment:
            several = len({arm.split.name for arm in arms}) > 1
            lines = (line for plan in plans for line in _introduction(plan, several))
            for line, is_warning in dict.fromkeys(lines):
                (warn if is_warning else note)(line)
        if options.dry_run:
            for key, row in forecast(plans, site, folder.store, experiment).items():
                command.forecast.setdefault(key, row)
            return
        failures = _carry_out(plans, site, folder)
        named = {kind: _names(getattr(options, kind)) for kind in ("models", "methods", "rules")}
        facts = {
            "options": plans[0].options.model_dump(exclude={"dry_run", "scheduler"}) | named,
            "versions": {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
            "datasets": [record(plan, folder, failures) for plan in plans],
        }
        folder.write_manifest(about.model_copy(update=facts))


def _plans(arms: Sequence[Arm], store: Store, device: str, room: float | None) -> list[Plan]:
    arms = [replace(a, options=a.options.model_copy(update={"device": device})) for a in arms]
    plans = [Plan(arm, store, room) for arm in arms]
    for name, count in Counter(plan.split.name for plan in plans).items():
        if count > 1:
            raise SiftrecError(
                f"Two data sets are called {name!r}. Rename one, or pass a dict by name."
            )
    return plans


def _carry_out(plans: Sequence[Plan], site: Site, folder: Folder) -> dict[str, str]:
    """Returns each failure's cause, by its task's key."""
    failures: dict[str, str] = {}

    def run(title: str, tasks: Sequence[Task]) -> None:
        title += f" of {folder.experiment}" * bool(folder.experiment)
        failures.update(run_all(site, folder.store, tasks, title))

    def sound(plan: Plan, label: str) -> bool:
        return not plan.tuning_failure(label, failures)

    run("Tuning", [search for plan in plans for search in plan.searches.values()])
    later = [s for p in plans for label, s in p.later_searches.items() if sound(p, label)]
    run("Further tuning", later)
    runs = [r for p in plans for label, runs in p.runs.items() if sound(p, label) for r in runs]
    run("Runs", runs)
    if all(task.key in failures for task in runs):
        first = runs[0] if runs else next(s for p in plans for s in p.searches.values())
        cause = failures.get(first.key) or next(iter(failures.values()))
        raise SiftrecError(f"No run finished. {first.label}: {cause}")
    return failures


def _introduction(plan: Plan, is_one_of_several: bool) -> Iterator[tuple[str, bool]]:
    for line in plan.split.notes:
        yield f"{plan.arm.split.name}: {line}" if is_one_of_several else line, False
    for finding in plan.data.findings:
        yield f"{plan.split.name}: {finding.level}: {finding.message}", finding.level == "warning"
    for reason in plan.grid.skipped:
        yield f"{plan.split.name}: skipped: {reason}", True


def _names(components: Sequence) -> list[str]:
    return [getattr(component, "name", component) for component in components]
