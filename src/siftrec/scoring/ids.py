"""Between a user's ids and a model's numbers. Only an id's text counts, so "7" and "7.0" find 7."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from siftrec.common.console import note
from siftrec.data.interactions import Indices
from siftrec.data.tables.columns import Column
from siftrec.data.tables.ids import WHOLE, id_cells
from siftrec.data.tables.reading import read_table
from siftrec.data.tables.text import PADDING
from siftrec.data.wording import counted, listed
from siftrec.fitting.options import IdFileOptions


class IdMap:
    """A model's users or items: all integers, or all text."""

    def __init__(self, ids: list[Any]) -> None:
        self.ids = pd.Index(ids)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def _by_text(self) -> dict[str, int]:
        """Each id as it is, and also as it would be without the .0 of a float."""
        numbers = {str(value): number for number, value in enumerate(self.ids.tolist())}
        return {_whole(text): n for text, n in numbers.items() if text.endswith(".0")} | numbers

    def numbers(self, ids: Iterable[Any]) -> Indices:
        """Each id's number. An unknown id has the one after the last."""
        find, absent = self._by_text.get, len(self)
        numbers = (
            find(text) if text in self._by_text else find(_whole(text), absent)
            for text in map(str, ids)
        )
        return np.fromiter(numbers, np.int64)

    def known(self, ids: list[Any], noun: str, fate: str = "Left out") -> Indices:
        """The numbers of the known ids. A note counts the others."""
        numbers = self.numbers(ids)
        is_known = numbers < len(self)
        if unknown := [ids[place] for place in np.flatnonzero(~is_known)]:
            count = f"{len(unknown):,} of {counted(len(ids), noun)}"
            note(f"{fate} {count}, unknown to the model: {listed(unknown, 5)}.")
        return numbers[is_known]

    def as_column(self, ids: list[Any]) -> pd.Index:
        """Ids for a result: integers if all are given or known as such, and otherwise text."""
        if ids and all(isinstance(value, Integral) for value in ids):
            return pd.Index(ids)
        if ((numbers := self.numbers(ids)) < len(self)).all():
            return self.ids[numbers]
        return pd.Index(list(map(str, ids)))


def _whole(text: str) -> str:
    return re.sub(WHOLE, r"\1", text)


def given_ids(source: Any, column: Column, options: IdFileOptions | None = None) -> list[Any]:
    """The distinct ids, in order, of one id, several, a `Path`, or a frame with such a column."""
    if isinstance(source, PathLike) or len(getattr(source, "shape", ())) == 2:
        ids = _read(source, column, options or IdFileOptions())
    else:
        ids = (
            [*source] if isinstance(source, Iterable) and not isinstance(source, str) else [source]
        )
    ids = list(map(_as_in_a_log, ids))
    distinct = list({str(value): value for value in ids}.values())
    if repeats := len(ids) - len(distinct):
        note(f"Merged {counted(repeats, f'repeated {column.role}')}.")
    return distinct


def _as_in_a_log(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip(PADDING)
    # pandas turns integers into floats as soon as one is missing.
    return int(value) if isinstance(value, float | np.floating) and value.is_integer() else value


def _read(source: Any, column: Column, options: IdFileOptions) -> list[Any]:
    role = column.role
    table = read_table(source, [replace(column, chosen=getattr(options, f"{role}_col"))], options)
    if isinstance(source, PathLike):
        note(f"Read {counted(len(table), role)} from {table.label(role)} of {source}.")
    for line in table.notes:
        note(line)
    return id_cells(table, role).to_pylist()
