"""The commands that compare."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import siftrec
from siftrec.cli.data import DATA_HELP
from siftrec.cli.flags import with_flags
from siftrec.common.console import note
from siftrec.data.options import DataOptions
from siftrec.study.options import StudyOptions

if TYPE_CHECKING:
    from siftrec.report.study import Study

Out = Annotated[Path, typer.Option(help="The folder for results and the report.", metavar="DIR")]


def demo(out: Out = Path("runs/demo")) -> None:
    """Run a small study on simulated data, offline."""
    _present(siftrec.demo(out), out)


@with_flags(study=StudyOptions, data=DataOptions)
def bench(
    data: Annotated[
        list[str], typer.Argument(help=f"{DATA_HELP} Or one STUDY.toml.", metavar="DATA")
    ],
    out: Out,
    **options: Any,
) -> None:
    """Compare models, methods and rules. Repeating a command reuses its finished runs."""
    command = shlex.join(["siftrec", *sys.argv[1:]])
    _present(siftrec.bench(data if data[1:] else data[0], out, command, **options), out)


def report(
    folder: Annotated[Path, typer.Argument(help="A study's folder.", metavar="DIR")],
) -> None:
    """Write a study's tables, figures and report.html again."""
    from siftrec.api.studies import report

    _present(report(folder), folder)


def _present(study: "Study", folder: Path) -> None:
    study.show()
    note(f"Wrote {folder / 'report.html'}, with results.csv, tables and figures beside it.")
    if study.runs["failure"].notna().any():
        raise typer.Exit(1)
