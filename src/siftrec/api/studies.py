"""Running studies and opening them again."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Unpack, overload

import pandas as pd

from siftrec.api.data import load, load_split, simulate
from siftrec.api.keywords import ReproductionKeywords, StudyKeywords
from siftrec.common.console import warn
from siftrec.common.errors import INSTALL_NEURAL, SiftrecError, unknown
from siftrec.common.options import document_options, share_out
from siftrec.data.options import DataOptions
from siftrec.data.rolling import WHERE_NEEDED, Preference
from siftrec.data.split import Split
from siftrec.papers.counterfactual.report import CounterfactualReproduction
from siftrec.papers.denoising.report import DenoisingReproduction
from siftrec.report.study import Study
from siftrec.report.wording import python_call
from siftrec.study.arms import Arm, origin_of, read_study_file
from siftrec.study.options import CounterfactualOptions, StudyOptions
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
CLOSED_FORM_DEMO = {"models": "popularity,itemknn,ease"}

Out = str | PathLike | None


@overload
def bench(
    data: Any,
    out: Out = None,
    command: str | None = None,
    *,
    dry_run: Literal[True],
    **options: Unpack[StudyKeywords],
) -> pd.DataFrame: ...
@overload
def bench(
    data: Any,
    out: Out = None,
    command: str | None = None,
    *,
    dry_run: bool = False,
    **options: Unpack[StudyKeywords],
) -> Study: ...
@document_options(StudyOptions, DataOptions)
def bench(
    data: Any, out: Out = None, command: str | None = None, **options: Any
) -> Study | pd.DataFrame:
    """Compare models, methods and rules.

    Args:
        data: A split or anything that `load` takes, a list or dict of those, or a TOML study file.
        out: A folder to write the study to. Finished runs that are found there are reused.
        command: The command that the report gives for reproducing the study.
    Returns:
        The study. With `dry_run=True`, a table of its runs, summed up in `attrs["total"]`.
    Example:
        >>> study = siftrec.bench(siftrec.simulate(), models=["ease", "popularity"], jobs=1)
        >>> list(study.results["model"])
        ['ease', 'popularity']
    """
    command = command or python_call("bench", [data], options)
    if _is_study_file(data):
        data, from_file = read_study_file(Path(data).expanduser())
        settings = _parse_settings(from_file) | _parse_settings(options)
        options = from_file | options | {"settings": settings}
    data_options, study_options = share_out(options, DataOptions, StudyOptions)
    if study_options.noise and (data_options.horizon or data_options.split == "rolling"):
        raise SiftrecError("--noise cannot be added to a rolling split. Choose another --split.")
    preference: Preference = "one cut-off" if study_options.noise else WHERE_NEEDED
    arms = [
        Arm(split, study_options, rate, origin_of(source, data_options))
        for source, split in _load_splits(data, data_options, preference)
        for rate in study_options.noise or [None]
    ]
    return _run(arms, out, Manifest(command=command))


@overload
def reproduce(
    paper: str,
    *data: str | PathLike,
    out: Out = None,
    command: str | None = None,
    dry_run: Literal[True],
    **options: Unpack[ReproductionKeywords],
) -> pd.DataFrame: ...
@overload
def reproduce(
    paper: str,
    *data: str | PathLike,
    out: Out = None,
    command: str | None = None,
    dry_run: bool = False,
    **options: Unpack[ReproductionKeywords],
) -> Study: ...
@document_options(CounterfactualOptions)
def reproduce(
    paper: str, *data: str | PathLike, out: Out = None, command: str | None = None, **options: Any
) -> Study | pd.DataFrame:
    """Run a paper's study, and report our results beside the paper's.

    Args:
        paper: "denoising" or "counterfactual". The keywords from `tune` on are for the latter.
        data: The data sets. By default, the paper's are downloaded.
        out, command: As for `bench`.
    Returns:
        The study. With `dry_run=True`, a table of its runs.
    Example:
        >>> siftrec.simulate(reviews=True, users=100, interactions=1200).to_csv("reviews.csv")
        >>> runs = siftrec.reproduce("counterfactual", "reviews.csv", seeds=1, dry_run=True)
        >>> "done" in set(runs["status"])
        False
    """
    from siftrec.papers.counterfactual import preset as counterfactual
    from siftrec.papers.denoising import preset as denoising

    if paper not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    command = command or python_call("reproduce", [paper, *data], options)
    arms, experiments = (denoising if paper == "denoising" else counterfactual).plan(data, options)
    return _run(arms, out, Manifest(command=command, paper=paper), experiments)


def demo(out: Out = None) -> Study:
    """Run a small study of simulated clicks, 30% of them false, and of simulated reviews.

    Args:
        out: A folder to write the study to.
    Returns:
        The study. Without PyTorch, it has only closed-form models.
    Example:
        >>> list(siftrec.demo().results["dataset"].unique())
        ['clicks', 'reviews']
    """
    has_torch = find_spec("torch") is not None
    if not has_torch:
        warn(f"Running only closed-form models. To add the learned ones: {INSTALL_NEURAL}")
    arms = []
    for name, (log, reading, grid) in DEMO.items():
        split = replace(load(simulate(**log), **reading), name=name)
        arms.append(Arm(split, StudyOptions.parse(grid if has_torch else CLOSED_FORM_DEMO)))
    return _run(arms, out, Manifest(command="siftrec demo"))


def load_study(folder: str | PathLike) -> Study:
    """Open a finished study.

    Args:
        folder: The `out` of an earlier study.
    Returns:
        The study, as `bench`, `reproduce` or `demo` returned it.
    Example:
        >>> study = siftrec.bench(siftrec.simulate(), out="study", models="ease", jobs=1)
        >>> siftrec.load_study("study").results.equals(study.results)
        True
    """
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


def _parse_settings(options: dict[str, Any]) -> dict[str, Any]:
    return StudyOptions.parse({"settings": options.get("settings", {})}).settings


def _load_splits(
    data: Any, options: DataOptions, preference: Preference
) -> list[tuple[Any, Split]]:
    """Return each source of data with its split."""
    sources = data if isinstance(data, list | tuple | Mapping) else [data]
    if not sources:
        raise SiftrecError("Give at least one data set.")
    if isinstance(sources, Mapping):
        return [
            (s, replace(load_split(s, options, preference), name=name))
            for name, s in sources.items()
        ]
    if any(map(_is_study_file, sources)):
        raise SiftrecError("Give a study file alone, and list every data set in its `data`.")
    return [(source, load_split(source, options, preference)) for source in sources]


def _run(
    arms: list[Arm], out: Out, about: Manifest, experiments: dict[str, list[Arm]] | None = None
) -> Study | pd.DataFrame:
    from siftrec.study.runner import run_study  # Opening a study does not need the training code.

    with TemporaryDirectory() as scratch:
        folder = Path(out or scratch).expanduser()
        if (tasks := run_study(arms, folder, about, experiments)) is not None:
            return tasks
        for failure in Folder(folder).list_failures():
            warn(failure)
        return report(folder) if out else load_study(folder)
