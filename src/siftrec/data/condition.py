"""`--clean`: one comparison of a column with a number or a word. It is parsed, never run."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow.compute as pc

from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Mask
from siftrec.data.tables.numbers import holds_numbers, numbers
from siftrec.data.tables.table import Table
from siftrec.data.wording import listed, quoted

COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
TERM = r"""("[^"]+"|'[^']+'|`[^`]+`|[^<>=!"'`]+)"""
FORM = re.compile(rf"{TERM}\s*({'|'.join(COMPARISONS)})\s*{TERM}")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Condition:
    column: str
    comparison: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (form := FORM.fullmatch(text.strip())):
            raise SiftrecError(
                f"--clean cannot be {quoted(text)}. Write one comparison of a column with a number "
                'or a word, such as "rating >= 3" or "event != view".'
            )
        column, value = (form[term].strip().strip("\"'`") for term in (1, 3))
        if not NUMBER.fullmatch(value) and form[2] not in ("==", "=", "!="):
            raise SiftrecError(
                f"--clean compares with {quoted(value)}, which is not a number such as 3 or 2.5. "
                "A word can be compared only with == or !=."
            )
        return cls(column, form[2], value)

    def __str__(self) -> str:
        return f"{self.column} {self.comparison} {self.value}"

    def passes(self, tables: Sequence[Table], role: str, decimal: str | None) -> list[Mask | None]:
        """For each table that has the column, which rows pass. A row with no value fails."""
        present = [t for t in tables if role in t.columns and not t.is_empty(role).all()]
        if not present:
            raise SiftrecError(
                f"--clean tests {quoted(self.column)}, and {tables[0].source} has no such values. "
                "Name another column in --clean, or the signal's with --signal-col."
            )
        value = {"true": "1", "false": "0"}.get(self.value.lower(), self.value)
        if NUMBER.fullmatch(value) and all(holds_numbers(table, role) for table in present):
            masks = [self._by_number(numbers(t, role, decimal), float(value)) for t in present]
        else:
            masks = self._by_word(present, role)
        found = dict(zip(present, masks, strict=True))
        return [found.get(table) for table in tables]

    def _by_number(self, values: np.ndarray, value: float) -> Mask:
        # In the precision of `Interactions.signal`, so that a stored 0.1 equals a typed one.
        if np.nanmax(np.abs(values), initial=0) < 2**24:
            values = values.astype(np.float32)
        return COMPARISONS[self.comparison](values, value) & ~np.isnan(values)

    def _by_word(self, tables: Sequence[Table], role: str) -> list[Mask]:
        texts = [pc.utf8_lower(table.text(role)) for table in tables]
        word = pc.utf8_lower(self.value)
        same = [pc.equal(text, word).to_numpy() for text in texts]
        is_ordered = self.comparison not in ("==", "=", "!=")
        if is_ordered or not any(mask.any() for mask in same):
            problem = (
                "holds words, not numbers" if is_ordered else f"never holds {quoted(self.value)}"
            )
            raise SiftrecError(
                f"--clean {quoted(self)} cannot be right: {tables[0].label(role)} {problem}. "
                f"Its values include {listed(pc.unique(texts[0])[:10].to_pylist())}."
            )
        if self.comparison != "!=":
            return same
        return [~mask & ~table.is_empty(role) for mask, table in zip(same, tables, strict=True)]
