"""The commands that read reviews: to extract their aspects, and to explain a recommendation."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import siftrec
from siftrec.cli.data import Data
from siftrec.cli.flags import with_flags
from siftrec.cli.serving import ModelFile, Out, Spreadsheet
from siftrec.common.errors import SiftrecError
from siftrec.data.options import DataOptions
from siftrec.learned.explain.options import ExplainOptions, QualityOptions
from siftrec.reviews.options import ExtractionOptions


@with_flags(extraction=ExtractionOptions, data=DataOptions)
def aspects(data: Data, out: Out = None, spreadsheet: Spreadsheet = False, **options: Any) -> None:
    """Turn English reviews into user, item, aspect, opinion and sentiment."""
    from siftrec.api.aspects import COLUMNS
    from siftrec.data.output import Output

    output, inputs = Output(out, spreadsheet), filter(None, [*data, options.get("aspects")])
    output.check(COLUMNS, *(Path(name).expanduser() for name in inputs))
    output.write([siftrec.aspects(data, **options)])


@with_flags(lists=QualityOptions)
def explain(
    model: ModelFile,
    user: Annotated[str | None, typer.Option(help="Whose list.", metavar="ID")] = None,
    item: Annotated[str | None, typer.Option(help="The item to explain.", metavar="ID")] = None,
    versus: Annotated[
        str | None, typer.Option(help="Explain why it ranks above this item.", metavar="ID")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    **options: Any,
) -> None:
    """Say from reviews why an item is recommended. Without ids, measure such explanations."""
    if has_ids := (user, item, versus) != (None, None, None):
        if user is None or item is None:
            raise SiftrecError("Give both --user and --item, or no ids to measure explanations.")
        if unused := sorted(options.keys() - ExplainOptions.model_fields):
            raise SiftrecError(f"--{unused[0]} is for measuring explanations, which takes no ids.")

    fitted = siftrec.load_model(model)
    answer = (
        fitted.explain(user, item, versus, **options)
        if has_ids
        else fitted.explanation_quality(**options)
    )
    # As bytes, so that a review's characters survive a pipe in any locale.
    typer.echo((json.dumps(answer.to_dict(), indent=2) if as_json else str(answer)).encode())
