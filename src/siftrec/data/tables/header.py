"""Find the header and the comments among the rows of a delimited file or a workbook."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.common.errors import NoRowsError, SiftrecError
from siftrec.data.options import FileOptions
from siftrec.data.tables.columns import Column, count_known_names
from siftrec.data.tables.table import SAMPLE_ROWS, Row, Sheet, as_text
from siftrec.data.wording import counted

NUMERIC = re.compile(r"\s*[-+]?\d[\d.,:/ TZ+-]*")
FRACTION = re.compile(r"-?\d+[.,]\d+")
# The space matters, because many real ids start with a hash.
COMMENT = "# "


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith(COMMENT)


def cells_needed(wanted: Sequence[Column]) -> int:
    return max(1, sum(column.required for column in wanted))


def find_named_header(rows: Sequence[Row], wanted: Sequence[Column]) -> int | None:
    """Return the index of the row that names the most wanted columns, if it names enough."""
    # "# user,item" is a header, but "# Format: user item" has its names in the wrong places.
    scores = [
        0
        if is_comment(row) and not count_known_names(row[:1], wanted)
        else count_known_names(row, wanted)
        for row in rows
    ]
    if (best := max(scores, default=0)) < cells_needed(wanted):
        return None
    # In a list of ids, one name is too little to turn the single words above it into a title.
    above = rows[: scores.index(best)]
    width = sum(map(bool, rows[len(above)]))
    firsts = [row[0] for row in above if sum(map(bool, row)) >= width]
    is_data = best == 1 and any(cell and " " not in cell for cell in firsts)
    return None if is_data else len(above)


def usual_width(rows: Iterable[Row]) -> int:
    widths = Counter(len(row) for row in rows if any(row) and not is_comment(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_table(
    rows: list[Row], wanted: Sequence[Column], options: FileOptions, source: str, unit: str
) -> tuple[Sheet, int]:
    """Return the sheet, still without batches, and the number of rows before its data."""
    filled = [0 if is_comment(row) else sum(bool(c.strip()) for c in row) for row in rows]
    if not any(filled) and len(rows) == SAMPLE_ROWS:
        raise SiftrecError(f"{source} has no rows in its first {SAMPLE_ROWS} {unit}s.")
    if not any(filled):
        raise NoRowsError(source)
    named = None if options.header == "no" else find_named_header(rows, wanted)
    is_wide = options.layout == "wide"
    enough = min(cells_needed(wanted) + is_wide, max(filled))
    first = next(n for n, cells in enumerate(filled) if cells >= enough) if named is None else named
    top, rest = [cell.strip() for cell in rows[first]], rows[first + 1 :]
    is_guessed = named is None and not options.header
    is_guessed &= _names_items(top, rest) if is_wide else _looks_like_header(top, rest, wanted)
    header = top if named is not None or options.header == "yes" or is_guessed else None
    width = len(top) if header else max(usual_width(rows[first:]), enough)
    while not header and first and is_comment(rows[first - 1]):  # These may be data after all.
        first -= 1
    start = first + bool(header)
    data = [row + [""] * width for row in rows[start:] if not is_comment(row)]
    sample = [[row[place].strip() for row in data] for place in range(width)]
    notes = (f"Skipped {counted(first, unit)} above the table.",) if first else ()
    return Sheet(source, header, sample, (), unit, notes=notes, is_header_guessed=is_guessed), start


def _looks_like_header(first: Row, rest: Sequence[Row], wanted: Sequence[Column]) -> bool:
    """Whether a row has a known name, or has words where the rows below have numbers."""
    if any(NUMERIC.fullmatch(cell) for cell in first):
        return False
    values = {cell for row in rest for cell in row}
    if count_known_names(set(first) - values, [column for column in wanted if column.required]):
        return True
    for place, cell in enumerate(first):
        below = [row[place] for row in rest if place < len(row) and row[place].strip()]
        if cell.strip() and below:
            numbers = np.mean([NUMERIC.fullmatch(other) is not None for other in below])
            digits = np.mean([re.search(r"\d", other) is not None for other in below])
            if numbers > 0.9 or (digits > 0.9 and not re.search(r"\d", "".join(first))):
                return True
    return False


def _names_items(first: Row, rest: Sequence[Row]) -> bool:
    """Whether the first row of a matrix holds distinct ids, rather than more values."""
    names, values = [*filter(None, first[1:])], {cell for row in rest for cell in row[1:]}
    like_values = sum(name in values or bool(FRACTION.fullmatch(name)) for name in names)
    return len(set(names)) == len(names) and 2 * like_values < len(names)


def blank_comments(cells: pa.Table, width: int) -> pa.Table:
    """Empty the rows that are comments. A row that starts with a hash is data if it shares a
    value with another row of data, unless it looks like an ordinary row that was commented out."""
    first, *others = map(as_text, cells.columns[:width])
    if not (is_marked := np.asarray(pc.starts_with(first, COMMENT))).any():
        return cells
    is_data = np.zeros(len(cells), bool)
    for column in others:
        shared = pc.is_in(column, column.filter(~is_marked))
        is_data |= np.asarray(pc.and_(shared, pc.not_equal(column, "")))
    is_data |= np.asarray(pc.is_in(first, first.filter(is_data)))
    is_data &= np.asarray(cells[width - 1].is_valid())
    shapes = pc.replace_substring_regex(first, r"^# +|\d+", "")
    is_data &= ~np.asarray(pc.is_in(shapes, shapes.filter(~is_marked)))
    return cells.take(pa.array(np.arange(len(cells)), mask=is_marked & ~is_data))
