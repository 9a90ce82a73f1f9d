"""`--clean` and `--negative`: comparisons of columns with values. They are parsed, never run."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Mask
from siftrec.data.roles import EVENT, SIGNAL
from siftrec.data.tables.cells import holds_numbers, parse_numbers
from siftrec.data.tables.table import TEXT, Table, matches
from siftrec.data.wording import listed, quoted

ORDERS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
QUOTED = r""""[^"]+"|'[^']+'|`[^`]+`"""
TERM = rf"""{QUOTED}|[^<>=!"'`]+?"""
COMPARISON = re.compile(rf"({TERM})\s*([<>=!]=|[<>=])\s*({TERM})")
MEMBERSHIP = re.compile(rf"({TERM})\s+((?:not\s+)?in)\b\s*[(\[{{]?([^<>=]+?)[)\]}}]?", re.I)
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
LONGEST = 10_000


@dataclass(frozen=True)
class Comparison:
    column: str
    relation: str
    """One of `ORDERS`, `in` or `not in`."""
    values: tuple[str, ...]

    @property
    def columns(self) -> list[str]:
        return [self.column]

    def passes(self, tables: Sequence[Table], test: "Condition") -> list[Mask | None]:
        """Mark the rows that pass, in each table that has the column. An empty cell fails."""
        role = test.role_of(self.column, tables)
        present = [t for t in tables if role in t.columns and not t.is_empty(role).all()]
        if not present and test.is_known_good:
            return [None] * len(tables)
        if not present:
            raise SiftrecError(
                f"{test.option} tests {quoted(self.column)}, and {tables[0].source} has no such "
                f"values. Name another column in {test.option}, or the signal's with --signal-col."
            )
        values = [{"true": "1", "false": "0"}.get(v.lower(), v) for v in self.values]
        if all(map(NUMBER.fullmatch, values)) and all(holds_numbers(t, role) for t in present):
            masks = [self._by_number(parse_numbers(t, role, test.decimal), values) for t in present]
        else:
            masks = self._by_word(present, role, test)
        found = dict(zip(present, masks, strict=True))
        return [found.get(table) for table in tables]

    def _by_number(self, cells: np.ndarray, values: list[str]) -> Mask:
        # In the precision of `Interactions.signal`, so that a stored 0.1 equals a typed one.
        if np.nanmax(np.abs(cells), initial=0) < 2**24:
            cells = cells.astype(np.float32)
        if self.relation in ORDERS:
            return ORDERS[self.relation](cells, float(values[0]))
        is_among = np.isin(cells, np.array(values, cells.dtype))
        return is_among if self.relation == "in" else ~is_among & ~np.isnan(cells)

    def _by_word(self, tables: Sequence[Table], role: str, test: "Condition") -> list[Mask]:
        coded = [table.distinct(role) for table in tables]
        texts = [pc.utf8_lower(distinct.text(role)) for distinct, _ in coded]
        words = pc.utf8_lower(pa.array(self.values, TEXT))
        known = pa.chunked_array(chunk for text in texts for chunk in text.chunks)
        absent = words.filter(pc.invert(pc.is_in(words, known)))
        if len(absent) < len(words):  # A list may name what this log happens to lack.
            others = set(known[:1000].to_pylist()) - set(words.to_pylist())
            absent = [word for word in absent.to_pylist() if get_close_matches(word, others)]
        if (is_ordered := self.relation in ORDERS) or (len(absent) and not test.is_known_good):
            problem = "holds words, not numbers" if is_ordered else f"never holds {listed(absent)}"
            raise SiftrecError(
                f"{test.option} cannot be right: {tables[0].label(role)} {problem}. "
                f"Its values include {listed(texts[0][:10])}."
            )
        masks = [np.asarray(pc.is_in(text, words)) for text in texts]
        if self.relation == "not in":
            masks = [~mask & ~matches(text, "") for mask, text in zip(masks, texts, strict=True)]
        return [mask[codes] for mask, (_, codes) in zip(masks, coded, strict=True)]


@dataclass(frozen=True)
class Junction:
    word: str
    parts: tuple["Comparison | Junction", ...]

    @property
    def columns(self) -> list[str]:
        return [column for part in self.parts for column in part.columns]

    def passes(self, tables: Sequence[Table], test: "Condition") -> list[Mask | None]:
        """Each table is tested only by the comparisons whose columns it has."""
        join = operator.and_ if self.word == "and" else operator.or_
        by_table = zip(*(part.passes(tables, test) for part in self.parts), strict=True)
        known = ([mask for mask in masks if mask is not None] for masks in by_table)
        return [reduce(join, masks) if masks else None for masks in known]


@dataclass(frozen=True)
class Condition:
    """The text of `--clean` or `--negative`."""

    option: str
    text: str
    decimal: str | None = None
    is_known_good: bool = False
    """Whether it already held on a whole log. If so, later events may lack the words it names."""

    @property
    def columns(self) -> list[str]:
        return self._parse_all().columns

    def passes(self, tables: Sequence[Table]) -> list[Mask | None]:
        return self._parse_all().passes(tables, self)

    def role_of(self, column: str, tables: Sequence[Table]) -> str:
        """Without a header, a usual name means the column that has that role."""
        usual: tuple[str, ...] = ("event", "signal") if EVENT.knows(column) else ("signal", "event")
        if self.is_known_good:  # Then the column may just be absent.
            usual = usual[:1] if EVENT.knows(column) or SIGNAL.knows(column) else ()
        roles = (condition_role(column), *usual)
        return next((r for r in roles if any(r in t.columns for t in tables)), roles[0])

    def _parse_all(self) -> Comparison | Junction:
        if len(self.text) > LONGEST or self.text.count("(") > 100:
            raise SiftrecError(f"{self.option} is too long. Mark those rows in a column instead.")
        return self._parse(self.text.strip())

    def _parse(self, text: str) -> Comparison | Junction:
        for word in ("or", "and"):
            if len(parts := _split_at_word(text, word)) > 1:
                return Junction(word, tuple(map(self._parse, parts)))
        if text.startswith("(") and text.endswith(")"):
            return self._parse(text[1:-1].strip())
        if form := COMPARISON.fullmatch(text):
            relation = {"=": "in", "==": "in", "!=": "not in"}.get(form[2], form[2])
            values = [_unquote(form[3])]
        elif form := MEMBERSHIP.fullmatch(text):
            relation = " ".join(form[2].lower().split())
            values = [*filter(None, map(_unquote, re.findall(rf"\s*(?:{QUOTED})|[^,]+", form[3])))]
        if not form or not values:
            raise SiftrecError(
                f"{self.option} cannot be {quoted(text)}. Write one comparison of a column with a "
                'number or a word, or join several, as in "rating >= 3 and event in (cart, buy)".'
            )
        if relation in ORDERS and not NUMBER.fullmatch(values[0]):
            raise SiftrecError(
                f"{self.option} compares with {quoted(values[0])}, which is not a number such as 3 "
                "or 2.5. A word can be compared only with == or !=, or by in."
            )
        return Comparison(_unquote(form[1]), relation, tuple(values))


def condition_role(column: str) -> str:
    """Name the role under which a column is read for a condition."""
    return f"tested {column}"


def _unquote(term: str) -> str:
    return term.strip().strip("\"'`")


def _split_at_word(text: str, word: str) -> list[str]:
    """Split at each `word` that is outside quotes and brackets and is between two comparisons.

    So the `and` in `shop == Home and Garden` splits nothing.
    """
    words, depth = [], 0
    for token in re.finditer(rf"{QUOTED}|[()]|(?<=[\s)]){word}(?=[\s(])", text, re.IGNORECASE):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        words += [token] if token[0].lower() == word and not depth else []
    parts, start = [], 0
    for token, end in zip(words, [*(w.start() for w in words[1:]), len(text)], strict=False):
        if _compares(text[start : token.start()]) and _compares(text[token.end() : end]):
            parts.append(text[start : token.start()].strip())
            start = token.end()
    return [*parts, text[start:].strip()]


def _compares(text: str) -> bool:
    return re.search(r"[<>=]|\sin\b", text, re.IGNORECASE) is not None
