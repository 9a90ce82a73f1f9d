"""Join all the files, queries or frames of a log into one table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os.path import commonpath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from siftrec.common.errors import NoRowsError, SiftrecError
from siftrec.data.logs.database import DatabaseQuery
from siftrec.data.logs.matrices import melt, refuse_matrix
from siftrec.data.logs.sources import File
from siftrec.data.options import FileOptions
from siftrec.data.roles import find_roles
from siftrec.data.tables.columns import Column, count_known_names, normalise
from siftrec.data.tables.reading import open_sheet, select_columns, tidy_rows
from siftrec.data.tables.table import RowBatch, Sheet, Table, concatenate
from siftrec.data.wording import counted

DAY_IN_PATH = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:(0[1-9]|1[0-2])([0-3]\d)|"
    r"(?:[-_/]|/month=)(1[0-2]|0?[1-9])(?:[-_/]|/day=)([12]\d|3[01]|0?[1-9]))(?!\d)"
)
PATH_DATE = "the date in the file's path"


def read_log(sources: Sequence[Any], wanted: Sequence[Column], options: FileOptions) -> Table:
    name = sources[0].name if isinstance(sources[0], File | DatabaseQuery) else "the frame"
    name += f" and {counted(len(sources) - 1, 'other file')}" if sources[1:] else ""
    table = concatenate(_check_same_columns(_read_sources(sources, wanted, options)), name)
    if sources[1:]:
        empty = len(sources) - len(table.files)
        without = f", {empty:,} of them empty" if empty and isinstance(sources[0], File) else ""
        table = table.with_notes(f"Joined {len(sources):,} files{without}.")
    return tidy_rows(table, wanted)


def _read_sources(
    sources: Sequence[Any], wanted: Sequence[Column], options: FileOptions
) -> Iterator[Table]:
    for source, constants in zip(sources, _columns_from_paths(sources), strict=True):
        try:
            if isinstance(source, DatabaseQuery):
                yield from _read_query(source, wanted)
            else:
                yield from _read_source(source, wanted, options, constants)
        except NoRowsError:  # A day may have no events.
            if len(sources) == 1:
                raise
        except SiftrecError as error:
            advice = " If that file is no part of the log, name the log's files instead."
            raise SiftrecError(f"{error}{advice if sources[1:] else ''}") from None


def _columns_from_paths(sources: Sequence[Any]) -> list[dict[str, str]]:
    """Return each file's partition keys, and its date if every path contains one."""
    if len(sources) < 2 or not all(isinstance(source, File) for source in sources):
        return [{} for _ in sources]
    paths = [source.path.absolute() for source in sources]
    folder, days = commonpath(paths), [DAY_IN_PATH.findall(str(path)) for path in paths]
    found = []
    for path, own in zip(paths, days, strict=True):
        keys = (part.partition("=") for part in path.relative_to(folder).parent.parts)
        found.append({key: unquote(value) for key, is_key, value in keys if is_key})
        if all(days):
            found[-1][PATH_DATE] = "{}-{:0>2}-{:0>2}".format(*filter(None, own[-1]))
    return found


def _read_query(query: DatabaseQuery, wanted: Sequence[Column]) -> Iterator[Table]:
    places: dict[str, int] = {}
    for sheet, before in query.sheets():
        places = places or find_roles(sheet, wanted)
        yield from (
            replace(piece, lines=piece.lines + before) for piece in select_columns(sheet, places)
        )


def _read_source(
    source: Any, wanted: Sequence[Column], options: FileOptions, constants: dict[str, str]
) -> Iterator[Table]:
    given, name = (source.path, source.name) if isinstance(source, File) else (source, "")
    user, item, *_ = wanted
    is_wide, day = options.layout == "wide", constants.pop(PATH_DATE, None)
    if is_wide and hasattr(source, "iloc") and not any(map(user.knows, map(str, source.columns))):
        given = source.rename_axis(index=user.chosen or "user")
    with open_sheet(given, [user] if is_wide else wanted, options, name) as sheet:
        if is_wide:
            sheet = melt(sheet, user)
            wanted = [replace(c, chosen=None) if c.usual else c for c in wanted]
        elif not (options.layout or item.chosen or count_known_names(sheet.names, [item])):
            refuse_matrix(sheet)
        sheet = _add_constants(sheet, constants if sheet.header else {})
        places = find_roles(sheet, wanted)
        if day and "time" not in places and any(c.role == "time" and c.usual for c in wanted):
            places["time"] = len(sheet.names)
            sheet = _add_constants(sheet, {PATH_DATE: day})
        yield from select_columns(sheet, places)


def _add_constants(sheet: Sheet, constants: dict[str, str]) -> Sheet:
    """Add a column for each value that the file's path gives, as in `event=view/part-0`."""
    constants = {name: value for name, value in constants.items() if name not in sheet.names}
    values = [value.replace("__HIVE_DEFAULT_PARTITION__", "") for value in constants.values()]
    width = len(sheet.names)

    def widen(batch: RowBatch) -> RowBatch:
        cells, lines = batch
        return lambda n: cells(n) if n < width else pa.repeat(values[n - width], len(lines)), lines

    return replace(
        sheet,
        header=sheet.header and [*sheet.header, *constants],
        sample=sheet.sample + [[value] for value in values],
        batches=map(widen, sheet.batches),
    )


def _check_same_columns(tables: Iterator[Table]) -> Iterator[Table]:
    """Refuse files whose columns differ, such as ratings in one and dwell times in the next."""
    firsts: dict[str, Table] = {}
    for table in filter(len, tables):
        for role, name in table.names.items():
            first = firsts.setdefault(role, table)
            must_match = role == "signal" or not (table.has_header and first.has_header)
            if must_match and normalise(name) != normalise(first.names[role]):
                raise SiftrecError(
                    f"{first.source} has its {role} in {first.label(role)}, and {table.source} in "
                    f"{table.label(role)}. The files of one log need the same columns."
                )
        yield table
