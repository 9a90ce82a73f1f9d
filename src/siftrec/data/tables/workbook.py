"""A sheet of an Excel or OpenDocument workbook."""

from collections.abc import Sequence
from io import BytesIO
from itertools import islice
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from siftrec.common import memory
from siftrec.common.errors import SiftrecError, unknown
from siftrec.data.options import FileOptions
from siftrec.data.tables.columns import Column
from siftrec.data.tables.grid import SAMPLE_ROWS, Grid, Row, named_header
from siftrec.data.tables.table import Table
from siftrec.data.wording import listed, quoted

# The memory that reading takes, for each byte of a workbook's unpacked XML.
BYTES_PER_BYTE = 8


def read_workbook(
    data: bytes, source: str, wanted: Sequence[Column], options: FileOptions
) -> Table:
    members = ZipFile(BytesIO(data)).infolist() if is_zipfile(BytesIO(data)) else []
    memory.require(BYTES_PER_BYTE * sum(m.file_size for m in members), f"Reading {source}")
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        if options.sheet and options.sheet not in book.sheet_names:
            raise unknown("sheet", options.sheet, book.sheet_names)
        names = [options.sheet] if options.sheet else book.sheet_names
        sheets = {name: _rows(book.get_sheet_by_name(name)) for name in names}
    except CalamineError as error:
        raise SiftrecError(f"{source} is not a readable workbook ({error}).") from None
    name = _choose(sheets, source, wanted)
    grid = Grid.of(sheets[name][:SAMPLE_ROWS], wanted, options.header, source, "row")
    table = grid.table([grid.batch(islice(enumerate(sheets[name], 1), grid.start, None))])
    return table.noting(f"Read the sheet {quoted(name)}.") if len(book.sheet_names) > 1 else table


def _choose(sheets: dict[str, list[Row]], source: str, wanted: Sequence[Column]) -> str:
    """The only sheet with the wanted columns, or else the only one with anything on it."""
    filled = [name for name, rows in sheets.items() if rows]
    named = [n for n in filled if named_header(sheets[n][:SAMPLE_ROWS], wanted) is not None]
    if not filled:
        raise SiftrecError(f"{source} has no rows.")
    if len(candidates := named or filled) > 1:
        raise SiftrecError(f"{source} has the sheets {listed(candidates)}. Choose with --sheet.")
    return candidates[0]


def _rows(sheet: CalamineSheet) -> list[Row]:
    """Rows from the sheet's first, and columns from the first that is used."""
    if sheet.start is None:
        return []
    rows = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    # A user's id merged down their rows is stored in the top cell only.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return [row[sheet.start[1] :] for row in rows]


def _text(cell: object) -> str:
    """Spreadsheets store every number as a float, so the id 17 arrives as 17.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
