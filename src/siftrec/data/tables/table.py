"""The columns that were asked for, with what is needed to point at a bad cell."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.common.errors import SiftrecError
from siftrec.data.wording import counted, quoted


@dataclass(frozen=True, eq=False)
class Table:
    """Rows in the source's order. Cells of text files are text; typed sources keep theirs."""

    source: str
    columns: dict[str, pa.ChunkedArray]
    """By role. A role that the source lacks is absent."""
    names: dict[str, str]
    """The source's name for each role's column, or its number where there is no header."""
    lines: np.ndarray
    """Where each row is in the source, from 1."""
    unit: str = "line"
    has_header: bool = True
    separator: str | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, role: str) -> pa.ChunkedArray:
        """A column as text, empty where a cell is."""
        cells = self.columns[role].cast(pa.string())
        return pc.fill_null(cells, "") if cells.null_count else cells

    def is_empty(self, role: str) -> np.ndarray:
        cells = self.columns[role]
        is_text = cells.type == pa.string()
        return (pc.equal(self.text(role), "") if is_text else cells.is_null()).to_numpy()

    def distinct(self, role: str) -> tuple[Self, np.ndarray]:
        """The first row with each of a column's values, and for every row its place among those."""
        encoded = self.text(role).cast(pa.large_string()).combine_chunks().dictionary_encode()
        places = encoded.indices.to_numpy()
        first = np.diff(np.maximum.accumulate(places), prepend=-1) > 0
        cells = pa.chunked_array([encoded.dictionary.cast(pa.string())])
        return replace(self, columns={role: cells}, lines=self.lines[first]), places

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    def without(self, dropped: np.ndarray, what: str) -> Self:
        """The other rows, and a note that counts the dropped ones."""
        if not dropped.any():
            return self
        kept = pa.array(~dropped)
        columns = {role: column.filter(kept) for role, column in self.columns.items()}
        rows, first = counted(int(dropped.sum()), "row"), self.lines[dropped.argmax()]
        rest = replace(self, columns=columns, lines=self.lines[~dropped])
        return rest.noting(f"Dropped {rows} {what}, starting at {self.unit} {first:,}.")

    def refusal(self, role: str, bad: np.ndarray, problem: str) -> SiftrecError:
        """The error for the first row that `bad` marks."""
        row = int(bad.argmax())
        value = quoted(self.columns[role][row].as_py())
        return SiftrecError(
            f"{self.source}, {self.unit} {self.lines[row]:,}: "
            f"{value} in {self.label(role)} {problem}"
        )

    def label(self, role: str) -> str:
        return f"column {quoted(self.names[role]) if self.has_header else self.names[role]}"


def spread(rows: np.ndarray) -> np.ndarray:
    """Enough of these rows, evenly spaced, to tell what kind of thing a column holds."""
    return rows[:: len(rows) // 10_000 + 1]


def matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    """For each cell, whether all of it fits the pattern, in any case."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True).to_numpy()
