"""Read the wanted columns of any supported table. Its content decides the format, not its name."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError

from siftrec.common.errors import SiftrecError
from siftrec.common.text import PADDING
from siftrec.data.options import FileOptions
from siftrec.data.tables.columns import Column, locate
from siftrec.data.tables.delimited import read_delimited
from siftrec.data.tables.frames import read_frame, read_parquet
from siftrec.data.tables.json_lines import read_json_lines
from siftrec.data.tables.table import Sheet, Table, concatenate
from siftrec.data.tables.text import ZIP, open_unpacked, read_blocks, read_bytes
from siftrec.data.tables.workbook import read_workbook
from siftrec.data.wording import quoted

PARQUET, OLD_EXCEL, NUMPY = b"PAR1\x15", b"\xd0\xcf\x11\xe0", b"\x93NUMPY"
JSON = re.compile(r"""(\s*+(#|//).*+)*+\s*+(\[\s*)?\{\s*["'}]""")


def read_table(source: Any, wanted: Sequence[Column], options: FileOptions | None = None) -> Table:
    """Read columns of a file or frame. Without a header, they are in the order of `wanted`."""
    with open_sheet(source, wanted, options or FileOptions()) as sheet:
        return tidy_rows(
            concatenate(select_columns(sheet, locate(sheet, wanted)), sheet.source), wanted
        )


@contextmanager
def open_sheet(
    source: Any, wanted: Sequence[Column], options: FileOptions, name: str = ""
) -> Iterator[Sheet]:
    if not isinstance(source, str | PathLike):
        with _explain_errors("The frame", "table", pa.ArrowException):
            yield read_frame(source)
        return
    path = Path(source).expanduser()
    name = name or str(path)
    with open_unpacked(path) as file:
        start = file.read(8)
        file.seek(0)
        if start.startswith(PARQUET):
            with _explain_errors(name, "Parquet file", pa.ArrowException, OSError):
                yield read_parquet(file, name)
        elif start.startswith(NUMPY):
            with _explain_errors(name, "array of numbers or text", ValueError):
                yield read_frame(np.load(file, allow_pickle=False), name)
        elif start.startswith((ZIP, OLD_EXCEL)):
            with _explain_errors(name, "workbook", CalamineError):
                yield read_workbook(read_bytes(file, path), name, wanted, options)
        elif JSON.match(first := next(text := read_blocks(file, path, options.encoding), "\n")):
            yield read_json_lines(chain([first], text), name, wanted)
        else:
            yield read_delimited(first, text, name, wanted, options)


@contextmanager
def _explain_errors(source: str, kind: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except SiftrecError:
        raise
    except errors as error:
        raise SiftrecError(f"{source} is not a readable {kind} ({error}).") from None


def select_columns(sheet: Sheet, places: dict[str, int]) -> Iterator[Table]:
    """Yield a table for each batch of the sheet, with each role's column from `places`."""
    names = sheet.names
    unused = tuple(
        name for place, name in enumerate(names) if name and place not in places.values()
    )
    used = {role: names[place] for role, place in places.items()}
    about = sheet.unit, sheet.header is not None, sheet.separator, sheet.notes, unused
    for cells, lines in sheet.batches:
        columns = {role: cells(place) for role, place in places.items()}
        for role in {"user", "item", "signal", "time"} & columns.keys():
            if columns[role].type == pa.null():
                raise SiftrecError(
                    f"Column {quoted(used[role])} of {sheet.source} holds lists or objects. "
                    "Give it text, numbers or dates."
                )
        yield Table(sheet.source, columns, used, lines, *about)


def tidy_rows(table: Table, wanted: Sequence[Column]) -> Table:
    """Trim the spaces around text, and drop blank rows and repeats of the header."""
    columns = {
        role: pa.chunked_array(map(_trim, cells.chunks)) if table.is_text(role) else cells
        for role, cells in table.columns.items()
    }
    table = replace(table, columns=columns)
    table = table.without(reduce(np.logical_and, map(table.is_empty, columns)), "with no data")
    roles = [column.role for column in wanted if column.required]
    if table.has_header and len(table) and all(map(table.is_text, roles)):
        is_name = [table.matching(role, f"(?-i:{re.escape(table.names[role])})") for role in roles]
        table = table.without(np.all(is_name, 0), "repeating the header")
    return table


def _trim(cells: pa.Array) -> pa.Array:
    if isinstance(cells, pa.DictionaryArray):
        return pa.DictionaryArray.from_arrays(cells.indices, _trim(cells.dictionary))
    return cells if (trimmed := pc.utf8_trim(cells, PADDING)).equals(cells) else trimmed
