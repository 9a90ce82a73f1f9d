"""The commands that fit a model, or judge one from elsewhere."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import siftrec
from siftrec.cli.data import Data
from siftrec.cli.flags import with_flags
from siftrec.common.console import note
from siftrec.common.files import check_output
from siftrec.data.options import DataOptions
from siftrec.evaluation.options import PrefixedListOptions, ScoreOptions
from siftrec.fitting.options import FitOptions


@with_flags(training=FitOptions, data=DataOptions)
def fit(
    data: Data,
    out: Annotated[Path, typer.Option(help="The file to save the model in.", metavar="MODEL")],
    **options: Any,
) -> None:
    """Choose a model on validation data, test it, train it on all rows and save it."""
    from siftrec.scoring.archive import check_model_output

    check_output(out, *(Path(one).expanduser() for one in data))
    check_model_output(out)
    model = siftrec.fit(data, **options)
    model.save(out)
    print(model)
    example = ["siftrec", "recommend", str(out), "--user", str(model.users.ids[0])]
    note(f"Wrote {out}. Try: {shlex.join(example)}")


@with_flags(scoring=ScoreOptions, data=DataOptions, recommendations=PrefixedListOptions)
def score(
    data: Data,
    recommendations: Annotated[
        Path,
        typer.Argument(help="A table of user, item, and rank or score.", metavar="RECOMMENDATIONS"),
    ],
    trec: Annotated[
        Path | None, typer.Option(help="A new folder for TREC run and qrels files.", metavar="DIR")
    ] = None,
    **options: Any,
) -> None:
    """Score another system's lists on the test rows. `export-split` gives it the training rows."""
    scores = siftrec.score(data, recommendations, trec, **options)
    print(scores.to_csv(float_format="%.6f", lineterminator="\n"), end="")


@with_flags(data=DataOptions)
def export_split(
    data: Data,
    out: Annotated[Path, typer.Option(help="A new folder to write.", metavar="DIR")],
    **options: Any,
) -> None:
    """Write train.csv, valid.csv and test.csv, for another system to use."""
    siftrec.export_split(data, out, **options)
