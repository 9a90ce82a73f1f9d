"""Writing a table a part at a time, as CSV or Parquet, to a file or to standard output."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.common.files import check_output, check_replaceable, for_spreadsheet, replacing
from siftrec.data.wording import counted

BOM = "\ufeff".encode()  # Without it, Excel reads a CSV file in the local encoding.


@dataclass(frozen=True)
class Output:
    path: Path | None
    spreadsheet: bool = False
    """Whether to change ids where that keeps a cell from starting a formula."""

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
        with replacing(self.path) as draft, draft.open("wb") as file:
            rows = (_write_parquet if _is_parquet(draft) else self._write_csv)(tables, file)
        note(f"Wrote {counted(rows, 'row')} to {self.path}.")

    def _write_csv(self, tables: Iterable[pd.DataFrame], file: IO[bytes]) -> int:
        rows = 0
        for place, table in enumerate(tables):
            if self.spreadsheet:
                table = for_spreadsheet(table)
                file.write(b"" if place else BOM)
            file.write(table.to_csv(index=False, header=not place, lineterminator="\n").encode())
            file.flush()
            rows += len(table)
        return rows


def _write_parquet(tables: Iterable[pd.DataFrame], file: IO[bytes]) -> int:
    parts = (pa.Table.from_pandas(table, preserve_index=False) for table in tables)
    first, rows = next(parts), 0
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for part in chain([first], parts):
            writer.write_table(part)
            rows += len(part)
    return rows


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
