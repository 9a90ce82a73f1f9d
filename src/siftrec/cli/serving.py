"""The commands that use a saved model."""

from pathlib import Path
from typing import Annotated, Any

import typer

import siftrec
from siftrec.cli.flags import with_flags
from siftrec.common.errors import SiftrecError
from siftrec.common.files import Access
from siftrec.data.options import IdFileOptions

ModelFile = Annotated[Path, typer.Argument(help="A file from `siftrec fit`.", metavar="MODEL")]
Length = Annotated[int, typer.Option("-k", min=1, help="The length of a list.", metavar="N")]
Allowed = Annotated[
    Path | None, typer.Option(help="A file of the only items to offer.", metavar="FILE")
]
Out = Annotated[
    Path | None,
    typer.Option(help="A .csv or .parquet file. Default: CSV on standard output.", metavar="FILE"),
]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, help="The threads that rank. By default, one for each core.", metavar="N"),
]
Spreadsheet = Annotated[
    bool, typer.Option("--spreadsheet", help="Put ' before any id that could start a formula.")
]


@with_flags(files=IdFileOptions)
def recommend(
    model: ModelFile,
    user: Annotated[
        list[str] | None, typer.Option(help="A user. Repeat it for more.", metavar="ID")
    ] = None,
    users: Annotated[Path | None, typer.Option(help="A file of users.", metavar="FILE")] = None,
    history: Annotated[
        list[str] | None,
        typer.Option(help="An item that the visitor has. Repeat it, oldest first.", metavar="ITEM"),
    ] = None,
    events: Annotated[
        Path | None,
        typer.Option(help="The visitor's events, in a table like the log.", metavar="FILE"),
    ] = None,
    allowed: Allowed = None,
    k: Length = 10,
    out: Out = None,
    spreadsheet: Spreadsheet = False,
    jobs: Jobs = None,
    **options: Any,
) -> None:
    """List the best unseen items for some users, a new visitor, or by default everyone."""
    from siftrec.data.output import Output
    from siftrec.serving.lister import LIST_COLUMNS, Lister
    from siftrec.serving.model_file import open_model

    if history and events:
        raise SiftrecError("Give --history or --events, not both.")
    output = Output(out, spreadsheet)
    output.check(LIST_COLUMNS, model, users, allowed, events)
    wanted, offered = _ids(user, users, "user", options), _ids(None, allowed, "item", options)
    output.write(
        Lister(open_model(model), jobs).recommend(wanted, k, history or events, offered, **options)
    )


@with_flags(files=IdFileOptions)
def similar(
    model: ModelFile,
    item: Annotated[
        list[str] | None, typer.Option(help="An item. Repeat it for more.", metavar="ID")
    ] = None,
    items: Annotated[Path | None, typer.Option(help="A file of items.", metavar="FILE")] = None,
    allowed: Allowed = None,
    k: Length = 10,
    out: Out = None,
    spreadsheet: Spreadsheet = False,
    jobs: Jobs = None,
    **options: Any,
) -> None:
    """List the items most like some items, or by default like each item."""
    from siftrec.data.output import Output
    from siftrec.serving.lister import SIMILAR_COLUMNS, Lister
    from siftrec.serving.model_file import open_model

    output = Output(out, spreadsheet)
    output.check(SIMILAR_COLUMNS, model, items, allowed)
    wanted, offered = _ids(item, items, "item", options), _ids(None, allowed, "item", options)
    output.write(Lister(open_model(model), jobs).similar(wanted, k, offered))


def embeddings(
    model: ModelFile,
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
    model: ModelFile,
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
    typed: list[str] | None, file: Path | None, role: str, options: dict[str, Any]
) -> list[Any] | None:
    """The ids that were typed and those in the file, or None if neither was given."""
    from siftrec.data.given import given_ids

    if file is None:
        return typed
    return [*(typed or []), *given_ids(file, role, IdFileOptions.parse(options))]
