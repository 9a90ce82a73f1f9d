"""One table from all the files, queries or frames that hold a log."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from siftrec.common.errors import NoRowsError, SiftrecError
from siftrec.data.database import Query
from siftrec.data.matrices import melted, refuse_matrix
from siftrec.data.options import FileOptions
from siftrec.data.roles import find_roles
from siftrec.data.sources import File
from siftrec.data.tables.columns import Column, plain, recognised
from siftrec.data.tables.reading import opened, pieces, tidied
from siftrec.data.tables.sheet import Batch, Sheet
from siftrec.data.tables.table import Table, gathered
from siftrec.data.wording import counted

DAY_IN_PATH = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[-_/]|/month=|(?=\d{4}(?!\d)))(1[0-2]|0?[1-9])"
    r"(?:[-_/]|/day=)?([12]\d|3[01]|0?[1-9])(?!\d)"
)
PATH_DATE = "the date in the file's path"


def read_log(sources: Sequence[Any], wanted: Sequence[Column], options: FileOptions) -> Table:
    name = (
        getattr(sources[0], "name", "the frame")
        if isinstance(sources[0], File | Query)
        else "the frame"
    )
    name += f" and {counted(len(sources) - 1, 'other file')}" if sources[1:] else ""
    table = gathered(_agreeing(_all_pieces(sources, wanted, options)), name)
    if sources[1:]:
        empty = len(sources) - len(table.files)
        without = f", {empty:,} of them empty" if empty and isinstance(sources[0], File) else ""
        table = table.noting(f"Joined {len(sources):,} files{without}.")
    return tidied(table, wanted)


def _all_pieces(
    sources: Sequence[Any], wanted: Sequence[Column], options: FileOptions
) -> Iterator[Table]:
    for source in sources:
        try:
            yield from _pieces(source, wanted, options, is_one_of_several=len(sources) > 1)
        except NoRowsError:  # A day may have no events.
            if len(sources) == 1:
                raise


def _pieces(
    source: Any, wanted: Sequence[Column], options: FileOptions, is_one_of_several: bool
) -> Iterator[Table]:
    if isinstance(source, Query):
        places: dict[str, int] = {}
        for sheet, before in source.sheets():
            places = places or find_roles(sheet, wanted)
            yield from (replace(p, lines=p.lines + before) for p in pieces(sheet, places))
        return
    given, name = (source.path, source.name) if isinstance(source, File) else (source, "")
    is_wide = options.layout == "wide"
    with opened(given, wanted[:1] if is_wide else wanted, options, name) as sheet:
        if is_wide:
            sheet = melted(sheet, wanted[0])
            wanted = [replace(c, chosen=None) if c.usual else c for c in wanted]
        elif not (options.layout or wanted[1].chosen or recognised(sheet.names, wanted[1:2])):
            refuse_matrix(sheet)
        keys = dict(re.findall(r"([^/=]+)=([^/]*)(?=/)", name)) if sheet.header else {}
        sheet = _with_constants(sheet, {k: unquote(v) for k, v in keys.items()})
        places = find_roles(sheet, wanted)
        has_no_time = "time" not in places and any(c.role == "time" and c.usual for c in wanted)
        if is_one_of_several and has_no_time and (days := DAY_IN_PATH.findall(name)):
            places["time"] = len(sheet.names)
            sheet = _with_constants(sheet, {PATH_DATE: "{}-{:0>2}-{:0>2}".format(*days[-1])})
        yield from pieces(sheet, places)


def _with_constants(sheet: Sheet, constants: dict[str, str]) -> Sheet:
    """With a column for each value that the file's path gives, as in `event=view/part-0`."""
    constants = {name: value for name, value in constants.items() if name not in sheet.names}
    values = [value.replace("__HIVE_DEFAULT_PARTITION__", "") for value in constants.values()]
    width = len(sheet.names)

    def widened(batch: Batch) -> Batch:
        cells, lines = batch
        return lambda n: cells(n) if n < width else pa.repeat(values[n - width], len(lines)), lines

    return replace(
        sheet,
        header=sheet.header and [*sheet.header, *constants],
        sample=sheet.sample + [[value] for value in values],
        batches=map(widened, sheet.batches),
    )


def _agreeing(tables: Iterator[Table]) -> Iterator[Table]:
    """Ratings in one file and dwell times in the next would make one meaningless signal."""
    firsts: dict[str, Table] = {}
    for table in filter(len, tables):
        for role, name in table.names.items():
            first = firsts.setdefault(role, table)
            must_match = role == "signal" or not (table.has_header and first.has_header)
            if must_match and plain(name) != plain(first.names[role]):
                raise SiftrecError(
                    f"{first.source} has its {role} in {first.label(role)}, and {table.source} in "
                    f"{table.label(role)}. The files of one log need the same columns."
                )
        yield table
