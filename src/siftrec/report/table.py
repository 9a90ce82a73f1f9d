"""A table that is independent of its format. The modules in `formats` render it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any

import pandas as pd

from siftrec.common.text import printable
from siftrec.report.wording import MISSING, number

PROSE = 40
"""A column with more characters than this in a cell is wrapped."""


@dataclass(frozen=True)
class Column:
    key: str
    """The column's name in the table's frame."""
    heading: str
    format: str | Callable[[float], str] | None = None
    """For numbers: a format such as `.4f` or `+.1%`, or a function. None for text."""
    margin: str | None = None
    """The key of half the width of each value's interval, shown after ±."""
    bold: str | None = None
    """The key of the booleans that say which cells are bold."""
    in_terminal: bool = True

    @property
    def is_numeric(self) -> bool:
        return self.format is not None

    def cell(self, row: dict[str, Any]) -> "Cell":
        value, bold = row[self.key], bool(self.bold and row[self.bold])
        if pd.isna(value):
            return Cell(MISSING)
        if self.format is None:
            return Cell(printable(str(value)), bold=bold)
        style = row.get("format", self.format)
        margin = row[self.margin] if self.margin else nan
        spread = "" if pd.isna(margin) else f"± {number(margin, style).lstrip('+')}"
        return Cell(number(value, style), spread, float(value), bold)


@dataclass(frozen=True)
class Cell:
    text: str
    margin: str = ""
    value: float | None = None
    bold: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.margin}".rstrip()


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """The stem of its files in tables/."""
    caption: str
    frame: pd.DataFrame
    """If it has a column `format`, that is the format of each row's numbers."""
    columns: Sequence[Column]
    note: str = ""
    folded: bool = False
    """Whether the page hides it until it is clicked."""

    @cached_property
    def rows(self) -> list[list[Cell]]:
        return [[c.cell(row) for c in self.columns] for row in self.frame.to_dict("records")]

    @property
    def values(self) -> pd.DataFrame:
        """The values that the columns show, before rounding."""
        keys = [key for column in self.columns for key in (column.key, column.margin) if key]
        return self.frame[list(dict.fromkeys(keys))]

    def is_prose(self, index: int) -> bool:
        return any(len(row[index].text) > PROSE for row in self.rows)
