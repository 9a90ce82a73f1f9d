"""Writing files without losing any."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from siftrec.common.errors import SiftrecError

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to. It becomes `path` in one step, and only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".siftrec-") as folder:
        draft = Path(folder, path.name)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)


def check_output(path: Path, *inputs: Path) -> None:
    """Refuse an output file that is a folder or one of the command's own inputs."""
    if path.is_dir():
        raise SiftrecError(f"{path} is a folder. Name a file to write.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise SiftrecError(f"{path} is an input of this command. Write to another file.")


def for_spreadsheet(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A copy with an apostrophe before any text, a heading too, that could start a formula."""

    def inert(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    safe = frame.rename(columns=inert, index=inert)
    for place, kind in enumerate(safe.dtypes):
        if kind.kind in "OU":
            safe.isetitem(place, safe.iloc[:, place].map(inert))
    return safe
