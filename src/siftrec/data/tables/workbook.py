"""A sheet of an Excel workbook."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from io import BytesIO
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook

from siftrec.common import memory
from siftrec.common.errors import NoRowsError, SiftrecError, unknown
from siftrec.data.options import FileOptions
from siftrec.data.tables.columns import Column
from siftrec.data.tables.header import blank_comments, find_named_header, find_table
from siftrec.data.tables.table import SAMPLE_ROWS, Row, Sheet
from siftrec.data.wording import listed, quoted

# The memory that reading takes, for each byte of unpacked XML and for each cell, even if empty.
BYTES_PER_BYTE, BYTES_PER_CELL = 4, 64
LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


def read_workbook(
    data: bytes, source: str, wanted: Sequence[Column], options: FileOptions
) -> Sheet:
    memory.require(_memory_needed(data), f"Reading every used row and column of {source}")
    book = CalamineWorkbook.from_filelike(BytesIO(data))
    if options.sheet and options.sheet not in book.sheet_names:
        raise unknown("sheet", options.sheet, book.sheet_names)
    names = [options.sheet] if options.sheet else book.sheet_names
    sheets = {
        name: _read_rows(book.get_sheet_by_name(name, load_merged_cells=True)) for name in names
    }
    rows = sheets[name := _choose_sheet(sheets, source, wanted)]
    sheet, start = find_table(rows[:SAMPLE_ROWS], wanted, options, source, "row")
    cells = pa.table({str(place): cells for place, cells in enumerate(zip(*rows, strict=True))})
    batch = (
        blank_comments(cells[start:], len(sheet.sample)).column,
        np.arange(start, len(rows)) + 1,
    )
    notes = (f"Read the sheet {quoted(name)}.",) if len(book.sheet_names) > 1 else ()
    return replace(sheet, batches=[batch], notes=sheet.notes + notes)


def _memory_needed(data: bytes) -> int:
    """A sheet is read as a full rectangle, so one stray cell far from the table is costly."""
    if not is_zipfile(BytesIO(data)):
        return 0
    needed = 0
    with ZipFile(BytesIO(data)) as archive:
        for member in archive.infolist():
            needed += BYTES_PER_BYTE * member.file_size
            if corner := LAST_CELL.search(archive.open(member).read(2_000)):
                columns = reduce(lambda number, letter: 26 * number + letter - 64, corner[1], 0)
                needed += BYTES_PER_CELL * columns * int(corner[2])
    return needed


def _choose_sheet(sheets: dict[str, list[Row]], source: str, wanted: Sequence[Column]) -> str:
    """Choose the only sheet that has the wanted columns, or else the only one that is not empty."""
    filled = [name for name, rows in sheets.items() if rows]
    named = [n for n in filled if find_named_header(sheets[n][:SAMPLE_ROWS], wanted) is not None]
    if not filled:
        raise NoRowsError(source)
    if len(candidates := named or filled) > 1:
        raise SiftrecError(f"{source} has the sheets {listed(candidates)}. Choose with --sheet.")
    return candidates[0]


def _read_rows(sheet: CalamineSheet) -> list[Row]:
    """Read cells as text. Leading empty columns are dropped, but empty rows keep their numbers."""
    if sheet.start is None:
        return []
    rows = [[_format_cell(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    # A user's id merged down their rows is stored in the top cell only.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return [row[sheet.start[1] :] for row in rows]


def _format_cell(cell: object) -> str:
    """Spreadsheets store every number as a float, and keep 15 of its digits."""
    if not (isinstance(cell, int | float) and cell % 1 == 0) or isinstance(cell, bool):
        return str(cell)
    return f"{cell:.16e}" if abs(cell) >= 1e15 else str(int(cell))
