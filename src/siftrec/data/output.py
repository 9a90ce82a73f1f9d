"""Writing a table a part at a time, as CSV or Parquet, to a file or to standard output."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.common.files import Access, check_output, check_replaceable, for_spreadsheet, replacing
from siftrec.data.wording import counted

# Importing pandas and Arrow takes longer than making a short list, so only long tables do.
if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Columns = dict[str, np.ndarray]

SHORT = 10_000
NEEDS_QUOTES = '[",;\t\r\n]'  # A spreadsheet may also start a cell at a semicolon or a tab.
BOM = "\ufeff".encode()  # Without it, Excel reads a CSV file in the local encoding.


@dataclass(frozen=True)
class Output:
    path: Path | None
    spreadsheet: bool = False
    """Whether to change ids where that keeps a cell from starting a formula."""
    access: Access | None = None

    def check(self, columns: Sequence[str], *inputs: Path | None) -> None:
        """Raise unless the file is new, or an earlier table that starts with these columns."""
        if self.path is None:
            return
        check_output(self.path, *filter(None, inputs))
        suffixes = (".csv",) if self.spreadsheet else (".csv", ".parquet")
        if self.path.suffix.lower() not in suffixes:
            raise SiftrecError(f"Cannot write {self.path}. Name a {' or '.join(suffixes)} file.")
        check_replaceable(
            self.path,
            "an earlier result of this command",
            lambda path: _columns_of(path)[: len(columns)] == list(columns),
        )

    def write(self, tables: Iterable["Columns | pd.DataFrame"]) -> None:
        if self.path is None:
            self._write_csv(tables, sys.stdout.buffer)
            return
        with replacing(self.path, self.access) as draft, draft.open("wb") as file:
            rows = (_write_parquet if _is_parquet(draft) else self._write_csv)(tables, file)
        note(f"Wrote {counted(rows, 'row')} to {self.path}.")

    def _write_csv(self, tables: Iterable["Columns | pd.DataFrame"], file: IO[bytes]) -> int:
        rows = 0
        for place, table in enumerate(tables):
            if not place:
                file.write((BOM if self.spreadsheet else b"") + f"{','.join(table)}\n".encode())
            rows += (size := len(table[next(iter(table))]))
            if self.spreadsheet:
                table = for_spreadsheet(as_frame(table))
            is_short = isinstance(table, dict) and size < SHORT
            (_write_short_csv if is_short else _write_long_csv)(table, file)
            file.flush()
        return rows


def as_frame(table: "Columns | pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    if not isinstance(table, dict):
        return table
    # Making the index of names would take a third of the time of a short table.
    names = _index_of(*table)
    columns = (pd.array(c, names.dtype) if c.dtype == object else c for c in table.values())
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    frame.columns = names.view()
    return frame


@cache
def _index_of(*names: str) -> "pd.Index":
    import pandas as pd

    return pd.Index(names)


def _write_short_csv(table: Columns, file: IO[bytes]) -> None:
    columns: list[Any] = [
        [Decimal(np.format_float_positional(x, trim="-")) for x in c]
        if c.dtype.kind == "f"
        else c.tolist()
        for c in table.values()
    ]
    is_quoted = any(re.search(NEEDS_QUOTES, str(cell)) for cell in chain(*columns))
    writer = csv.writer(
        text := io.StringIO(),
        lineterminator="\n",
        quoting=csv.QUOTE_NONNUMERIC if is_quoted else csv.QUOTE_NONE,
    )
    writer.writerows(zip(*columns, strict=True))
    file.write(text.getvalue().encode())


def _write_long_csv(table: "Columns | pd.DataFrame", file: IO[bytes]) -> None:
    """Arrow quotes all text or none, and most ids are easier to read without."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    cells = _arrow(table)
    texts = (column for column in cells.columns if column.type in (pa.string(), pa.large_string()))
    is_quoted = any(pc.any(pc.match_substring_regex(text, NEEDS_QUOTES)).as_py() for text in texts)
    quoting = "needed" if is_quoted else "none"
    pyarrow.csv.write_csv(
        cells, file, pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    )


def _write_parquet(tables: Iterable["Columns | pd.DataFrame"], file: IO[bytes]) -> int:
    import pyarrow.parquet

    parts = map(_arrow, tables)
    first, rows = next(parts), 0
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for part in chain([first], parts):
            writer.write_table(part)
            rows += len(part)
    return rows


def _arrow(table: "Columns | pd.DataFrame") -> "pa.Table":
    import pyarrow as pa

    return pa.Table.from_pandas(as_frame(table), preserve_index=False)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def _columns_of(path: Path) -> list[str]:
    if _is_parquet(path):
        import pyarrow.parquet

        try:
            return pyarrow.parquet.read_schema(path).names
        except pyarrow.ArrowException:
            return []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(1000).rstrip("\n").split(",")
