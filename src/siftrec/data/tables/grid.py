"""Rows of text cells, from a delimited file or a sheet: where the table starts, and its columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from siftrec.common.errors import SiftrecError
from siftrec.data import limits
from siftrec.data.tables.columns import Column, by_name, by_position, recognised
from siftrec.data.tables.table import Table
from siftrec.data.wording import counted, listed

Row = list[str]
Batch = tuple[dict[str, pa.Array], np.ndarray]
"""Cells by role, and the line of each row."""

SAMPLE_ROWS = 100
NUMERIC = re.compile(r"\s*[-+]?\d[\d.,:/ TZ+-]*")


def is_comment(row: Row) -> bool:
    """A hash and a space. A hash alone begins many a real id."""
    return bool(row) and row[0].startswith("# ")


def cells_needed(wanted: Sequence[Column]) -> int:
    return max(1, sum(column.required for column in wanted))


def named_header(sample: Sequence[Row], wanted: Sequence[Column]) -> int | None:
    """The first of the rows that name most wanted columns, if it names enough of them."""
    # "# user,item" is a header, but "# Format: user item" has its names in the wrong places.
    scores = [
        0 if is_comment(row) and not recognised(row[:1], wanted) else recognised(row, wanted)
        for row in sample
    ]
    if (best := max(scores, default=0)) < cells_needed(wanted):
        return None
    # In a list of ids, one name is too little to turn the single words above it into a title.
    above = sample[: scores.index(best)]
    width = sum(map(bool, sample[len(above)]))
    firsts = [row[0] for row in above if sum(map(bool, row)) >= width]
    is_data = best == 1 and any(cell and " " not in cell for cell in firsts)
    return None if is_data else len(above)


def usual_width(rows: Iterable[Row]) -> int:
    widths = Counter(len(row) for row in rows if any(row) and not is_comment(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _is_unlike(first: Row, rest: Sequence[Row], wanted: Sequence[Column]) -> bool:
    """Whether a row has a name, or words, where the others have values, as a header does."""
    if any(NUMERIC.fullmatch(cell) for cell in first):
        return False
    values = {cell for row in rest for cell in row}
    if recognised(set(first) - values, [column for column in wanted if column.required]):
        return True
    for place, cell in enumerate(first):
        below = [row[place] for row in rest if place < len(row) and row[place].strip()]
        if cell.strip() and below:
            numbers = np.mean([NUMERIC.fullmatch(other) is not None for other in below])
            digits = np.mean([re.search(r"\d", other) is not None for other in below])
            if numbers > 0.9 or (digits > 0.9 and not re.search(r"\d", "".join(first))):
                return True
    return False


def _several_columns(row: Row, column: Column, source: str, unit: str) -> SiftrecError:
    """In a list of ids, the first of several cells may be only the start of one: `Smith, John`."""
    whole = " If each line is one id, pass --separator tab." if unit == "line" else ""
    return SiftrecError(
        f"{source} has no header, and several cells in a {unit}: {listed(row, 8)}. "
        f"Give the {column.role} column's number with {column.option}.{whole}"
    )


@dataclass(frozen=True)
class Grid:
    """The shape of a table, as its first rows show it."""

    source: str
    start: int
    """How many rows come before the data, the header among them."""
    header: Row | None
    width: int
    places: dict[str, int]
    unit: str
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, sample: list[Row], wanted: Sequence[Column], header: str | None, source: str, unit: str
    ) -> "Grid":
        filled = [0 if is_comment(row) else sum(bool(c.strip()) for c in row) for row in sample]
        if not any(filled):
            where = f" in its first {SAMPLE_ROWS} {unit}s" if len(sample) == SAMPLE_ROWS else ""
            raise SiftrecError(f"{source} has no rows{where}.")
        named = None if header == "no" else named_header(sample, wanted)
        enough = min(cells_needed(wanted), max(filled))
        first = next(n for n, cells in enumerate(filled) if cells >= enough)
        first = first if named is None else named
        titles = counted(first, unit)
        notes = (f"Skipped {titles} above the table.",) if first else ()
        top, rest = [cell.strip() for cell in sample[first]], sample[first + 1 :]
        if named is None and header is None and _is_unlike(top, rest, wanted):
            if not any(c.chosen or recognised(top, [c]) for c in wanted if c.required):
                options = " and ".join(c.option for c in wanted if c.required and c.option)
                cure = f"Name the columns with {options}" if options else "Rename its columns"
                raise SiftrecError(
                    f"{source} starts with {listed(top)}, which looks like a header but lacks the "
                    f"usual names. {cure}, or pass --header no if that row is data."
                )
            header = "yes"
        if named is not None or header == "yes":
            return cls(source, first + 1, top, len(top), by_name(top, wanted, source), unit, notes)
        width = max(usual_width(sample[first:]), enough)
        if len(wanted) == 1 and not wanted[0].chosen and width > 1 and max(filled) > 1:
            raise _several_columns(sample[filled.index(max(filled))], wanted[0], source, unit)
        return cls(source, first, None, width, by_position(width, wanted, source), unit, notes)

    def batch(self, numbered: Iterable[tuple[int, Row]]) -> Batch:
        """The wanted cells of these rows. Programs leave out empty cells at the end of a row."""
        lines, rows = [], []
        for line, row in numbered:
            row = [] if is_comment(row) else row
            if len(row) > self.width and any(cell.strip() for cell in row[self.width :]):
                raise SiftrecError(
                    f"{self.source}, {self.unit} {line:,} has {len(row)} cells where the table has "
                    f"{self.width}: {listed(row, 8)}. Put quotes around a value that holds the "
                    "separator, or name the right one with --separator."
                )
            lines.append(line)
            rows.append(row + [""] * (self.width - len(row)))
        cells = {
            role: pa.array([row[place] for row in rows], pa.string())
            for role, place in self.places.items()
        }
        return cells, np.array(lines, np.int64)

    def table(self, batches: Iterable[Batch], separator: str | None = None) -> Table:
        columns, lines = gather(batches, self.source)
        names = {
            role: self.header[place] if self.header else str(place + 1)
            for role, place in self.places.items()
        }
        has_header = self.header is not None
        return Table(
            self.source, columns, names, lines, self.unit, has_header, separator, self.notes
        )


def gather(batches: Iterable[Batch], source: str) -> tuple[dict[str, pa.ChunkedArray], np.ndarray]:
    """Join batches of text, stopping as soon as they are too many. A batch may lack a column."""
    kept, rows = [], 0
    for cells, lines in batches:
        kept.append((cells, lines))
        limits.check_rows(rows := rows + len(lines), source)
    if not rows:
        raise SiftrecError(f"{source} has no rows.")
    columns = {
        key: pa.chunked_array(
            cells[key] if key in cells else pa.nulls(len(lines), pa.string())
            for cells, lines in kept
        )
        for key in dict.fromkeys(key for cells, _ in kept for key in cells)
    }
    return columns, np.concatenate([lines for _, lines in kept])
