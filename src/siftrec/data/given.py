"""The ids that a user gives to a fitted model: typed, in a file or in a frame."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.common.text import PADDING
from siftrec.data.options import IdFileOptions
from siftrec.data.wording import counted, quoted


def is_table(source: Any) -> bool:
    return isinstance(source, PathLike) or len(getattr(source, "shape", ())) == 2


def given_ids(source: Any, role: str, options: IdFileOptions | None = None) -> list[Any]:
    """The distinct ids, in order, of one id, several, a `Path`, or a frame with such a column."""
    ids = typed_ids(_read(source, role, options or IdFileOptions()) if is_table(source) else source)
    distinct = list({str(value): value for value in ids}.values())
    if repeats := len(ids) - len(distinct):
        note(f"Merged {counted(repeats, f'repeated {role}')}.")
    return distinct


def typed_ids(source: Any) -> list[Any]:
    """One id or several, each as loading a log would give it."""
    is_one = isinstance(source, str | bytes) or not isinstance(source, Iterable)
    return list(map(_as_in_a_log, [source] if is_one else source))


def _as_in_a_log(value: Any) -> Any:
    if isinstance(value, Mapping | list | bytes):
        raise SiftrecError(f"{quoted(value)} is not an id. Give a table as a data frame.")
    if isinstance(value, str):
        return value.strip(PADDING)
    # pandas turns integers into floats as soon as one is missing.
    return int(value) if isinstance(value, float | np.floating) and value.is_integer() else value


def _read(source: Any, role: str, options: IdFileOptions) -> list[Any]:
    # Typed ids should not wait for the readers to be imported.
    from siftrec.data.roles import ITEM, USER
    from siftrec.data.tables.cells import parse_ids
    from siftrec.data.tables.reading import read_table

    column = replace(USER if role == "user" else ITEM, chosen=getattr(options, f"{role}_col"))
    table = read_table(source, [column], options)
    if isinstance(source, PathLike):
        note(f"Read {counted(len(table), role)} from {table.label(role)} of {source}.")
    for line in table.notes:
        note(line)
    return parse_ids(table, role).to_pylist()
