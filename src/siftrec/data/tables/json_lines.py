"""Read JSON lines, the format of Amazon's and Yelp's reviews."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from siftrec.common.errors import SiftrecError
from siftrec.data.tables.columns import Column
from siftrec.data.tables.table import SAMPLE_ROWS, TEXT, Sheet, Table, concatenate
from siftrec.data.tables.text import number_lines, replace_surrogates
from siftrec.data.wording import quoted

# Numbers stay as they were typed, so that 7 and "7" are one id and a long id loses no digit.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


def read_json_lines(blocks: Iterator[str], source: str, wanted: Sequence[Column]) -> Sheet:
    """A key can first appear on any line, so every key that might have a role is read."""
    samples: dict[str, list[str]] = {}
    roles: dict[str, list[Column]] = {}

    def pieces() -> Iterator[Table]:
        for first, lines in number_lines(blocks):
            records = [_parse_record(text, n, source) for n, text in enumerate(lines, first)]
            for key in sorted(set(chain.from_iterable(records)) - samples.keys()):
                samples[key] = [str(r[key]) for r in records if r.get(key)][:SAMPLE_ROWS]
                roles[key] = [c for c in wanted if c.knows(key) or c.suits(key, samples[key])]
            cells = {key: _extract_column(records, key, c, source) for key, c in roles.items() if c}
            names = {key: key for key in cells}
            yield Table(source, cells, names, np.arange(first, first + len(lines)))

    table, keys = concatenate(pieces(), source), list(samples)

    def cells(place: int) -> pa.ChunkedArray:
        if keys[place] not in table.columns:
            raise SiftrecError(f"The keys of {source} have no order. Choose columns by name.")
        return table.text(keys[place])

    return Sheet(source, keys, list(samples.values()), [(cells, table.lines)])


def _parse_record(text: str, line: int, source: str) -> dict[str, Any]:
    text = text.strip(" \t\ufeff")
    try:
        record = {} if not text or text.startswith(("#", "//")) else DECODER.decode(text)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise SiftrecError(
            f"{source}, line {line:,} is not one whole JSON object: {quoted(text)}. "
            "Save the file as JSON lines, with one object on each line."
        )
    return record


def _extract_column(records: list[dict], key: str, roles: list[Column], source: str) -> pa.Array:
    values = [json.dumps(v) if isinstance(v := r.get(key), bool) else v for r in records]
    if all(column.is_free_text or column.is_spare or not column.knows(key) for column in roles):
        values = [replace_surrogates(value) if isinstance(value, str) else None for value in values]
    try:
        return pa.array(values, TEXT)
    except (pa.ArrowTypeError, UnicodeError):
        raise SiftrecError(
            f"{source}: {quoted(key)} holds lists, objects or broken text. Give it plain values, "
            "or choose another column."
        ) from None
