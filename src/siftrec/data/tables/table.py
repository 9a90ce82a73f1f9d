"""Every format is opened as a `Sheet`. A `Table` holds the columns that are chosen from it."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.common.errors import NoRowsError, SiftrecError
from siftrec.data import limits
from siftrec.data.wording import counted, quoted

SAMPLE_ROWS = 100
TEXT = pa.large_string()
FILE_STEP = 2**40
ROWS_AT_ONCE = 2_000_000
SELDOM_REPEATED = ("time", "text")

Row = list[str]
RowBatch = tuple[Callable[[int], pa.ChunkedArray], np.ndarray]
"""A function that reads the column at an index on demand, and the line number of each row."""


@dataclass(frozen=True)
class Sheet:
    source: str
    header: Row | None
    sample: list[Row]
    """For each column, its first cells as text."""
    batches: Iterable[RowBatch]
    unit: str = "line"
    separator: str | None = None
    notes: tuple[str, ...] = ()
    is_header_guessed: bool = False

    @property
    def names(self) -> Row:
        return self.header or [str(place + 1) for place in range(len(self.sample))]


@dataclass(frozen=True, eq=False)
class Table:
    """The chosen columns, in the source's row order. The cells of a text file stay as text."""

    source: str
    columns: dict[str, pa.ChunkedArray]
    """By role. Text may be dictionary-encoded, so that each value is kept and tested once."""
    names: dict[str, str]
    """The source's name for each role's column, or its number where there is no header."""
    lines: np.ndarray
    """Each row's line number, plus `FILE_STEP` times the index of its file in `files`."""
    unit: str = "line"
    has_header: bool = True
    separator: str | None = None
    notes: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    files: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def is_text(self, role: str) -> bool:
        kind = self.columns[role].type
        return kind in (pa.string(), TEXT) or pa.types.is_dictionary(kind)

    def text(self, role: str) -> pa.ChunkedArray:
        return as_text(self.columns[role])

    def matching(self, role: str, pattern: str) -> np.ndarray:
        if not pa.types.is_dictionary((cells := self.columns[role]).type):
            return matches(as_text(cells), pattern)
        return np.concatenate([matches(c.dictionary, pattern)[c.indices] for c in cells.chunks])

    def is_empty(self, role: str) -> np.ndarray:
        if pa.types.is_dictionary((cells := self.columns[role]).type):
            return self.matching(role, "")
        return np.asarray(pc.equal(as_text(cells), "") if self.is_text(role) else cells.is_null())

    def sample(self, role: str) -> pa.ChunkedArray:
        """Return enough evenly spaced, non-empty cells to tell what a column holds."""
        rows = np.flatnonzero(~self.is_empty(role))
        is_chosen = np.zeros(len(self), bool)
        is_chosen[rows[:: len(rows) // 10_000 + 1]] = True
        return as_text(self.columns[role].filter(is_chosen))  # `take` would join the chunks first.

    def distinct(self, role: str) -> tuple[Self, np.ndarray]:
        """Factorise a column into a table of its distinct values, and each row's index in it."""
        coded = self.columns[role].dictionary_encode("encode").combine_chunks()
        codes, first = coded.indices.to_numpy(), np.full(len(coded.dictionary), -1, np.int32)
        first[codes[::-1]] = np.arange(len(codes), dtype=np.int32)[::-1]
        is_used = first >= 0  # The dictionary still has the values of dropped rows.
        cells = pa.chunked_array([coded.dictionary.filter(is_used)])
        places = codes if is_used.all() else (is_used.cumsum(dtype=np.int32) - 1)[codes]
        return replace(self, columns={role: cells}, lines=self.lines[first[is_used]]), places

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    def without(self, dropped: np.ndarray, what: str) -> Self:
        """Drop the marked rows, and add a note that counts them."""
        if not dropped.any():
            return self
        kept = pa.array(~dropped)
        columns = {role: column.filter(kept) for role, column in self.columns.items()}
        rows = counted(int(dropped.sum()), "row")
        file, line = self.locate_row(int(dropped.argmax()))
        where = f"{line} of {file}" if self.files[1:] else line
        rest = replace(self, columns=columns, lines=self.lines[~dropped])
        return rest.with_notes(f"Dropped {rows} {what}, starting at {where}.")

    def refusal(self, role: str, bad: np.ndarray, problem: str) -> SiftrecError:
        """Build the error for the first row that `bad` marks."""
        file, line = self.locate_row(row := int(bad.argmax()))
        value = quoted(self.columns[role][row].as_py())
        return SiftrecError(f"{file}, {line}: {value} in {self.label(role)} {problem}")

    def locate_row(self, row: int) -> tuple[str, str]:
        file, line = divmod(int(self.lines[row]), FILE_STEP)
        return (self.files or [self.source])[file], f"{self.unit} {line:,}"

    def label(self, role: str) -> str:
        return f"column {quoted(self.names[role]) if self.has_header else self.names[role]}"


def concatenate(pieces: Iterable[Table], source: str) -> Table:
    """Join the pieces of one or more files, stopping as soon as they have too many rows."""
    files: dict[str, int] = {}
    runs: list[Future[Table]] = []
    waiting: list[Table] = []
    rows = 0
    with ThreadPoolExecutor(1) as encoder:  # It works on one run while the next is read.
        for piece in filter(len, pieces):
            number = files.setdefault(piece.source, len(files))
            waiting.append(replace(piece, lines=piece.lines + number * FILE_STEP))
            limits.check_rows(rows := rows + len(piece), source)
            if rows > ROWS_AT_ONCE * (len(runs) + 1):
                wait(runs)
                runs, waiting = [*runs, encoder.submit(_join_columns, waiting)], []
    if not rows:
        raise NoRowsError(source)
    tables = [run.result() for run in runs] + ([_join_columns(waiting)] if waiting else [])
    return replace(_join_columns(tables), source=source, files=tuple(files))


def _join_columns(tables: Sequence[Table]) -> Table:
    """Concatenate tables. Each column is removed from `tables`, so that no cell is held twice."""
    names = {role: name for table in reversed(tables) for role, name in table.names.items()}
    columns = {}
    for role in names:
        parts = [table.columns.pop(role, pa.nulls(len(table))) for table in tables]
        kind, *others = {part.type for part in parts if part.null_count < len(part)} or {TEXT}
        if others and all(map(_is_number, (kind, *others))):
            kind = pa.int64() if all(map(pa.types.is_integer, (kind, *others))) else pa.float64()
        elif others or kind in (pa.string(), TEXT):
            kind, parts = TEXT, [*map(as_text, parts)]
        cells = pa.chunked_array(
            chunk
            for part in parts
            for chunk in pa.chunked_array(part.cast(kind, safe=False)).chunks
        )
        if role not in SELDOM_REPEATED and (kind == TEXT or pa.types.is_dictionary(kind)):
            cells = pa.chunked_array([cells.dictionary_encode().combine_chunks()])
        columns[role] = cells
        pa.default_memory_pool().release_unused()
    return replace(
        tables[0],
        columns=columns,
        names=names,
        lines=np.concatenate([table.lines for table in tables]),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        unused=tuple(dict.fromkeys(name for table in tables for name in table.unused)),
    )


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cast cells to text, with an empty string for each null."""
    text = cells.cast(TEXT)
    return pc.fill_null(text, "") if text.null_count else text


def matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    """Mark the cells that match the whole pattern, ignoring case."""
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True))
