"""The command that extracts aspects from reviews."""

from pathlib import Path
from typing import Any

import siftrec
from siftrec.cli.data import Data
from siftrec.cli.flags import with_flags
from siftrec.cli.serving import Out, Spreadsheet
from siftrec.data.options import DataOptions
from siftrec.reviews.options import ExtractionOptions


@with_flags(extraction=ExtractionOptions, data=DataOptions)
def aspects(data: Data, out: Out = None, spreadsheet: Spreadsheet = False, **options: Any) -> None:
    """Turn English reviews into user, item, aspect, opinion and sentiment."""
    from siftrec.api.aspects import COLUMNS
    from siftrec.data.output import Output

    output, inputs = Output(out, spreadsheet), filter(None, [*data, options.get("aspects")])
    output.check(COLUMNS, *(Path(name).expanduser() for name in inputs))
    output.write([siftrec.aspects(data, **options)])
