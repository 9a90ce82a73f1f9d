"""Writing a table a part at a time, as CSV or Parquet, to a file or to standard output."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.common.files import Access, check_output, check_replaceable, for_spreadsheet, replacing
from siftrec.data.wording import counted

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

    def write(self, tables: Iterable[pd.DataFrame]) -> None:
        if self.path is None:
            self._write_csv(tables, sys.stdout.buffer)
            return
        with replacing(self.path, self.access) as draft, draft.open("wb") as file:
            rows = (_write_parquet if _is_parquet(draft) else self._write_csv)(tables, file)
        note(f"Wrote {counted(rows, 'row')} to {self.path}.")

    def _write_csv(self, tables: Iterable[pd.DataFrame], file: IO[bytes]) -> int:
        rows = 0
        for place, table in enumerate(tables):
            if not place:
                file.write(BOM * self.spreadsheet + f"{','.join(table.columns)}\n".encode())
            cells = _arrow(for_spreadsheet(table) if self.spreadsheet else table)
            # Arrow quotes all text or none, and most ids are easier to read without.
            quoting = "needed" if _needs_quotes(cells) else "none"
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
            pyarrow.csv.write_csv(cells, file, options)
            file.flush()
            rows += len(table)
        return rows


def _write_parquet(tables: Iterable[pd.DataFrame], file: IO[bytes]) -> int:
    parts = map(_arrow, tables)
    first, rows = next(parts), 0
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for part in chain([first], parts):
            writer.write_table(part)
            rows += len(part)
    return rows


def _arrow(table: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(table, preserve_index=False)


def _needs_quotes(table: pa.Table) -> bool:
    """A spreadsheet may also start a cell at a semicolon or a tab."""
    texts = (cells for cells in table.columns if cells.type in (pa.string(), pa.large_string()))
    return any(pc.any(pc.match_substring_regex(text, '[",;\t\r\n]')).as_py() for text in texts)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def _columns_of(path: Path) -> list[str]:
    if _is_parquet(path):
        try:
            return pyarrow.parquet.read_schema(path).names
        except pa.ArrowException:
            return []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(1000).rstrip("\n").split(",")
