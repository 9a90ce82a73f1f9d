"""The commands that compare."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import siftrec
from siftrec.cli.data import DATA_HELP
from siftrec.cli.flags import with_flags
from siftrec.common.console import note
from siftrec.data.options import DataOptions
from siftrec.study.options import ReproductionOptions, StudyOptions

if TYPE_CHECKING:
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
        list[str], typer.Argument(help=f"{DATA_HELP} Or one STUDY.toml.", metavar="DATA")
    ],
    out: Out,
    **options: Any,
) -> None:
    """Compare models, methods and rules. Repeating a command reuses its finished runs."""
    with _resumable():
        study = siftrec.bench(data if data[1:] else data[0], out, _as_typed(), **options)
    _present(study, out)


@with_flags(narrowing=ReproductionOptions)
def reproduce(
    paper: Annotated[str, typer.Argument(help="denoising: Zeng, Lu and Zhang, RecSys 2025.")],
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
        note("Stopped. Finished runs are kept: repeat the command to go on.")
        raise


def _as_typed() -> str:
    return shlex.join(["siftrec", *sys.argv[1:]])


def _present(study: "Study", folder: Path) -> None:
    study.show()
    note(f"Wrote {folder / 'report.html'}, with results.csv, tables and figures beside it.")
    if study.runs["failure"].notna().any():
        raise typer.Exit(1)
