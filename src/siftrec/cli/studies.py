"""The commands that compare."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import siftrec
from siftrec.cli.data import DATA_HELP
from siftrec.cli.flags import with_flags
from siftrec.common.console import duration, note
from siftrec.common.text import printable, without_passwords
from siftrec.data.options import DataOptions
from siftrec.study.options import CounterfactualOptions, ReproductionOptions, StudyOptions

if TYPE_CHECKING:
    from pandas import DataFrame

    from siftrec.report.study import Study

Out = Annotated[Path, typer.Option(help="The folder for results and the report.", metavar="DIR")]


def demo(out: Out = Path("runs/demo")) -> None:
    """Run a small study on simulated data, offline."""
    with _resumable():
        study = siftrec.demo(out)
    _present(study, out)


@with_flags(study=StudyOptions, data=DataOptions)
def bench(
    data: Annotated[
        list[str],
        typer.Argument(help=f"{DATA_HELP} Each is a data set. Or one STUDY.toml.", metavar="DATA"),
    ],
    out: Out,
    **options: Any,
) -> None:
    """Compare models, methods and rules. Repeating a command goes on where it stopped."""
    with _resumable():
        study = siftrec.bench(data if data[1:] else data[0], out, _as_typed(), **options)
    _present(study, out)


@with_flags(narrowing=ReproductionOptions, counterfactual=CounterfactualOptions)
def reproduce(
    paper: Annotated[
        str,
        typer.Argument(help="denoising (Zeng et al. 2025) or counterfactual (Xiong et al. 2021)."),
    ],
    out: Out,
    data: Annotated[
        list[str] | None,
        typer.Argument(help="The paper's data sets. By default all, downloaded.", metavar="DATA"),
    ] = None,
    **options: Any,
) -> None:
    """Run a paper's study, and write its tables and figures with our results beside its own."""
    with _resumable():
        study = siftrec.reproduce(paper, *data or (), out=out, command=_as_typed(), **options)
    _present(study, out)


def report(
    folder: Annotated[Path, typer.Argument(help="A study's folder.", metavar="DIR")],
) -> None:
    """Write a study's tables, figures and report.html again."""
    from siftrec.api.studies import report

    _present(report(folder), folder)


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        note("Stopped. Finished runs and checkpoints are kept: repeat the command to go on.")
        raise


def _as_typed() -> str:
    return shlex.join(["siftrec", *map(without_passwords, sys.argv[1:])])


def _present(study: "Study | DataFrame", folder: Path) -> None:
    from siftrec.report.study import Study
    from siftrec.study.storage.folder import Folder

    if not isinstance(study, Study):
        _print_dry_run(study)
        return
    study.show()
    note(f"Wrote {folder / 'report.html'}, with results.csv, tables and figures beside it.")
    if any(Folder(folder.expanduser()).list_failures()):
        raise typer.Exit(1)


def _print_dry_run(tasks: "DataFrame") -> None:
    print(f"{'Status':6} {'Time':>9} {'Memory':>8}  Run")
    for row in tasks.itertuples():
        time = "" if row.status == "done" or isnan(row.seconds) else duration(row.seconds)
        print(f"{row.status:6} {time:>9} {row.memory / 1e9:5.1f} GB  {printable(row.task)}")
    note(tasks.attrs["total"])
