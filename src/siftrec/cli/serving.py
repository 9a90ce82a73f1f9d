"""The commands that use a saved model."""

from pathlib import Path
from typing import Annotated, Any

import typer

import siftrec
from siftrec.cli.flags import with_flags
from siftrec.common.files import Access
from siftrec.fitting.options import IdFileOptions

Model = Annotated[Path, typer.Argument(help="A file from `siftrec fit`.", metavar="MODEL")]
Length = Annotated[int, typer.Option("-k", min=1, help="The length of a list.", metavar="N")]
Allowed = Annotated[
    Path | None, typer.Option(help="A file of the only items to offer.", metavar="FILE")
]
Out = Annotated[
    Path | None,
    typer.Option(help="A .csv or .parquet file. Default: CSV on standard output.", metavar="FILE"),
]
Spreadsheet = Annotated[
    bool, typer.Option("--spreadsheet", help="Put ' before any id that could start a formula.")
]


@with_flags(files=IdFileOptions)
def recommend(
    model: Model,
    user: Annotated[
        list[str] | None, typer.Option(help="A user. Repeat it for more.", metavar="ID")
    ] = None,
    users: Annotated[Path | None, typer.Option(help="A file of users.", metavar="FILE")] = None,
    history: Annotated[
        list[str] | None,
        typer.Option(help="An item that a new visitor has. Repeat it for more.", metavar="ITEM"),
    ] = None,
    allowed: Allowed = None,
    k: Length = 10,
    out: Out = None,
    spreadsheet: Spreadsheet = False,
    **options: Any,
) -> None:
    """List the best unseen items for some users, a new visitor, or by default everyone."""
    from siftrec.data.output import Output
    from siftrec.data.roles import ITEM, USER
    from siftrec.serving.recommender import LIST_COLUMNS

    output = Output(out, spreadsheet)
    output.check(LIST_COLUMNS, model, users, allowed)
    wanted, offered = _ids(user, users, USER, options), _ids(None, allowed, ITEM, options)
    output.write(siftrec.load_model(model).stream(wanted, k, history=history, allowed=offered))


@with_flags(files=IdFileOptions)
def similar(
    model: Model,
    item: Annotated[
        list[str] | None, typer.Option(help="An item. Repeat it for more.", metavar="ID")
    ] = None,
    items: Annotated[Path | None, typer.Option(help="A file of items.", metavar="FILE")] = None,
    allowed: Allowed = None,
    k: Length = 10,
    out: Out = None,
    spreadsheet: Spreadsheet = False,
    **options: Any,
) -> None:
    """List the items most like some items, or by default like each item."""
    from siftrec.data.output import Output
    from siftrec.data.roles import ITEM
    from siftrec.serving.recommender import SIMILAR_COLUMNS

    output = Output(out, spreadsheet)
    output.check(SIMILAR_COLUMNS, model, items, allowed)
    wanted, offered = _ids(item, items, ITEM, options), _ids(None, allowed, ITEM, options)
    output.write(siftrec.load_model(model).stream_similar(wanted, k, allowed=offered))


def embeddings(
    model: Model,
    of: Annotated[str, typer.Option(help="Whose vectors.", metavar="items | users")] = "items",
    out: Out = None,
    spreadsheet: Spreadsheet = False,
) -> None:
    """Export the vector of each item or user."""
    from siftrec.data.output import Output

    table = siftrec.load_model(model).embeddings(of).reset_index()
    output = Output(out, spreadsheet)
    output.check(table.columns[:2], model)
    output.write([table])


def suspects(
    model: Model,
    top: Annotated[
        int | None, typer.Option(min=1, help="Only this many rows.", metavar="N")
    ] = None,
    out: Out = None,
    spreadsheet: Spreadsheet = False,
) -> None:
    """List the training rows, likeliest noise first."""
    from siftrec.data.output import Output
    from siftrec.serving.suspects import SUSPECT_COLUMNS

    Output(out, spreadsheet).check(SUSPECT_COLUMNS, model)
    rows = siftrec.load_model(model).suspects()[:top]
    Output(out, spreadsheet, Access.of(model)).write([rows])


def _ids(
    typed: list[str] | None, file: Path | None, column: Any, options: dict[str, Any]
) -> list[Any] | None:
    """The ids that were typed and those in the file, or None if neither was given."""
    from siftrec.scoring.ids import given_ids

    if file is None:
        return typed
    return [*(typed or []), *given_ids(file, column, IdFileOptions.parse(options))]
