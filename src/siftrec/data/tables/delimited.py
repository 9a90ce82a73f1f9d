"""CSV and its relatives, with any usual separator."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.csv

from siftrec.common.errors import SiftrecError
from siftrec.data import limits
from siftrec.data.options import FileOptions
from siftrec.data.tables import lists
from siftrec.data.tables.columns import Column, recognised
from siftrec.data.tables.grid import (
    SAMPLE_ROWS,
    Batch,
    Grid,
    Row,
    cells_needed,
    named_header,
    usual_width,
)
from siftrec.data.tables.table import Table
from siftrec.data.tables.text import lines_of

if TYPE_CHECKING:
    from _csv import Reader

# Where two fit a file equally well, the one less often found inside a value comes first.
SEPARATORS = ("\t", "::", ";", "|", ",")
SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
# The parsers take one character, so this one stands in for MovieLens's two.
UNIT_SEPARATOR = "\x1f"
# In a table of one column, this first line would pass for a value.
EXCEL_HINT = re.compile(r"\Asep=.(?=\n)")


def read_delimited(
    first: str, rest: Iterator[str], source: str, wanted: Sequence[Column], options: FileOptions
) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE))
    first = EXCEL_HINT.sub("", first, count=1)
    blocks: Iterator[str] = chain([first], rest)
    head = lines_of(first)[:SAMPLE_ROWS]
    separator = _given(options.separator) if options.separator else _separator(head, wanted)
    if lists.starts_with_pairs(head):
        return lists.read_pairs(blocks, source, wanted)
    sample = _sample(head, separator)
    if lists.holds_lists(sample, separator, source, wanted, options):
        return lists.read_lists(blocks, separator, source, wanted)

    grid = Grid.of(sample, wanted, options.header, source, "line")
    skipped = _lines_spanned(head, grid.start, separator)
    body = filter(None, chain([first.split("\n", skipped)[-1]], rest))
    return grid.table(_batches(body, skipped + 1, grid, separator), separator)


def _given(separator: str) -> str:
    separator = SPELLED.get(separator, separator)
    if separator != "::" and (
        len(separator) > 1 or not separator.isascii() or separator in '"\r\n'
    ):
        raise SiftrecError(f"--separator cannot be {separator!r}. Give one character, :: or tab.")
    return separator


def _separator(head: list[str], wanted: Sequence[Column]) -> str:
    """The one that reveals a header, or else divides most lines into the most cells."""

    def fit(separator: str) -> tuple[int, int]:
        sample = _sample(head, separator)
        if (header := named_header(sample, wanted)) is None:
            return 0, usual_width(sample)
        return recognised(sample[header], wanted), len(sample[header])

    best = max(SEPARATORS, key=fit)
    names, width = fit(best)
    # Spaces are the last resort, because titles, dates and ids hold them too.
    return " " if not names and width < cells_needed(wanted) <= fit(" ")[1] else best


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    if separator == "::":
        lines, separator = (line.replace("::", UNIT_SEPARATOR) for line in lines), UNIT_SEPARATOR
    if separator == " ":  # Quotes keep a comment's mark in one cell with its first word.
        lines = ('"# "' + line[2:] if line.startswith("# ") else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _sample(head: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(csv.Error):  # Reading the rows proper reports it, with its line.
        rows.extend(_reader(head, separator))
    return rows


def _lines_spanned(head: list[str], rows: int, separator: str) -> int:
    """A title or a column's name can hold a line break."""
    reader = _reader(head, separator)
    for _ in range(rows):
        next(reader)
    return reader.line_num


def _batches(blocks: Iterator[str], line: int, grid: Grid, separator: str) -> Iterator[Batch]:
    for block in blocks:
        if (cells := _regular_cells(block, grid, separator)) is not None:
            count = len(next(iter(cells.values())))
            yield cells, np.arange(line, line + count)
        else:
            rows, count = _irregular_rows(block, blocks, line, grid.source, separator)
            yield grid.batch(rows)
        line += count


def _regular_cells(block: str, grid: Grid, separator: str) -> dict[str, pa.Array] | None:
    """Arrow's parser, much faster than Python's, for a block whose lines are all full rows."""
    if separator == "::":
        block, separator = block.replace("::", UNIT_SEPARATOR), UNIT_SEPARATOR
    block = f"\n{block}\n"
    if _needs_care(block, separator):
        return None
    types = {str(place): pa.string() for place in grid.places.values()}
    data = block.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=[str(place) for place in range(grid.width)],
                block_size=len(data) + 1,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
        )
    except pa.ArrowInvalid:
        return None
    # A quote that is open at the end of a line swallows a row, if only the empty one added last.
    if '"' in block and len(table) != block.count("\n"):
        return None
    return {role: table[str(place)].chunk(0)[1:-1] for role, place in grid.places.items()}


def _needs_care(block: str, separator: str) -> bool:
    """Whether there are comments, or spaces that Arrow would take for text or for empty cells."""
    if " " not in block:
        return False
    odd = ("  ", "\n ") if separator == " " else (f'{separator} "', '\n "')
    return any(text in block for text in ("\n# ", *odd))


def _irregular_rows(
    block: str, following: Iterator[str], line: int, source: str, separator: str
) -> tuple[list[tuple[int, Row]], int]:
    """A block's numbered rows, and how many lines they span. A quoted value can run on past it."""
    lines = lines_of(block)

    def feed() -> Iterator[str]:
        for place, text in enumerate(lines):
            yield text + "\n"
            if place == len(lines) - 1 and (more := next(following, None)):
                lines.extend(lines_of(more))

    reader, rows = _reader(feed(), separator), []
    while (start := reader.line_num) < len(lines):
        try:
            rows.append((line + start, next(reader)))
            if reader.line_num > start + 1:
                # Only a strict parse tells a value with line breaks from a stray quote.
                next(_reader(lines[start : reader.line_num], separator, strict=True))
        except csv.Error:
            raise SiftrecError(
                f"{source}, line {line + start:,} opens a quote that is not closed properly, and "
                'would swallow the lines after it. Remove it, or write it as "" inside quotes.'
            ) from None
    return rows, len(lines)
