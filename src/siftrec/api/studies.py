"""Running studies and opening them again."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, overload

import pandas as pd

from siftrec.api.data import as_split, load, simulate
from siftrec.common.console import note
from siftrec.common.errors import SiftrecError, unknown
from siftrec.common.options import share_out
from siftrec.data.options import DataOptions
from siftrec.data.split import Split
from siftrec.papers.counterfactual.study import CounterfactualReproduction
from siftrec.papers.denoising.study import DenoisingReproduction
from siftrec.report.calls import python_call
from siftrec.report.study import Study
from siftrec.study.file import read_study_file
from siftrec.study.options import CounterfactualOptions, ReproductionOptions, StudyOptions
from siftrec.study.storage.folder import Folder
from siftrec.study.storage.manifest import Manifest

PAPERS: dict[str, type[Study]] = {
    "denoising": DenoisingReproduction,
    "counterfactual": CounterfactualReproduction,
}
DEMO: dict[str, tuple[dict[str, Any], ...]] = {
    "clicks": (
        {"noise": 0.3},
        {"clean": "dwell >= 10"},
        {"models": "gmf,popularity,ease", "methods": "erm,rce,tce", "rules": "ndcg,loss"},
    ),
    "reviews": (
        {"reviews": True, "users": 500, "items": 300, "interactions": 4000, "noise": 0},
        {"split": "last"},
        {"models": "cf2-at,bpr,itemknn", "methods": "erm,cf-hard"},
    ),
}
"""For each data set, the options of `simulate`, `load` and `bench`."""

Out = str | PathLike | None


@overload
def bench(
    data: Any, out: Out = None, command: str | None = None, *, dry_run: Literal[True], **rest: Any
) -> pd.DataFrame: ...
@overload
def bench(data: Any, out: Out = None, command: str | None = None, **options: Any) -> Study: ...
def bench(
    data: Any, out: Out = None, command: str | None = None, **options: Any
) -> Study | pd.DataFrame:
    """Compare models, methods and rules.

    `data` is anything that `load` takes, a split, a list or a dict by name of those, or a TOML
    study file. With `out`, the study is written to that folder, and work found there is reused.
    `command` is what the report shows as the way to reproduce it. With `dry_run=True`, the
    result is a table of the runs, with their status, measured seconds and bytes of memory. Its
    `attrs["total"]` sums them up.
    """
    # Imported here, so that opening a study does not wait for PyTorch.
    from siftrec.study.planning.plan import Arm, origin_of
    from siftrec.study.runner import run_study

    command = command or python_call("bench", [data], options)
    if _is_study_file(data):
        data, from_file = read_study_file(Path(data).expanduser())
        options = from_file | options | {"settings": _settings(from_file) | _settings(options)}
    data_options, study_options = share_out(options, DataOptions, StudyOptions)
    arms = [
        Arm(split, study_options, rate, origin_of(source, data_options))
        for source, split in _splits(data, data_options)
        for rate in study_options.noise or [None]
    ]
    return _run(lambda folder: run_study(arms, folder, Manifest(command=command)), out)


@overload
def reproduce(
    paper: str, *data: str | PathLike, dry_run: Literal[True], **options: Any
) -> pd.DataFrame: ...
@overload
def reproduce(
    paper: str, *data: str | PathLike, out: Out = None, command: str | None = None, **options: Any
) -> Study: ...
def reproduce(
    paper: str, *data: str | PathLike, out: Out = None, command: str | None = None, **options: Any
) -> Study | pd.DataFrame:
    """Run a paper's study, with our results beside its own. `data` is downloaded if not given."""
    from siftrec.papers.counterfactual import preset as counterfactual
    from siftrec.papers.denoising import preset as denoising

    if paper not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    command = command or python_call("reproduce", [paper, *data], options)
    if paper == "denoising":
        work = partial(denoising.reproduce, data, ReproductionOptions.parse(options))
    else:
        work = partial(counterfactual.reproduce, data, CounterfactualOptions.parse(options))
    return _run(lambda folder: work(folder, command), out)


def demo(out: Out = None) -> Study:
    """A small study of simulated clicks, three in ten of them false, and of simulated reviews."""
    from siftrec.study.planning.plan import Arm
    from siftrec.study.runner import run_study

    arms = [
        Arm(replace(load(simulate(**log), **reading), name=name), StudyOptions.parse(grid))
        for name, (log, reading, grid) in DEMO.items()
    ]
    return _run(lambda folder: run_study(arms, folder, Manifest(command="siftrec demo")), out)


def load_study(folder: str | PathLike) -> Study:
    """Open a finished study's folder."""
    path = Path(folder).expanduser()
    return PAPERS.get(Folder(path).read_manifest().paper or "", Study).open(path)


def report(folder: str | PathLike) -> Study:
    """Write a study's tables, figures and report.html again."""
    path = Path(folder).expanduser()
    Folder(path).read_manifest()  # Leave no lock in a folder that is not a study's.
    with Folder(path).lock():
        study = load_study(path)
        study.write(path)
    return study


def _is_study_file(data: Any) -> bool:
    return isinstance(data, str | PathLike) and Path(data).suffix == ".toml"


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    return StudyOptions.parse({"settings": options.get("settings", {})}).settings


def _splits(data: Any, options: DataOptions) -> list[tuple[Any, Split]]:
    """Each source of data, and its split."""
    sources = data if isinstance(data, list | tuple | Mapping) else [data]
    if not sources:
        raise SiftrecError("Give at least one data set.")
    if isinstance(sources, Mapping):
        return [(s, replace(as_split(s, options), name=name)) for name, s in sources.items()]
    if any(map(_is_study_file, sources)):
        raise SiftrecError("Give a study file alone, and list every data set in its `data`.")
    return [(source, as_split(source, options)) for source in sources]


def _run(work: Callable[[Path], pd.DataFrame | None], out: Out) -> Study | pd.DataFrame:
    with TemporaryDirectory() as scratch:
        folder = Path(out or scratch).expanduser()
        if (tasks := work(folder)) is not None:
            return tasks
        for failure in Folder(folder).list_failures():
            note(failure)
        return report(folder) if out else load_study(folder)
