"""One JSON object a line, as Amazon's and Yelp's reviews come."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from siftrec.common.errors import SiftrecError
from siftrec.data.tables.columns import Column, by_name
from siftrec.data.tables.grid import Batch, gather
from siftrec.data.tables.table import Table
from siftrec.data.tables.text import mended, numbered
from siftrec.data.wording import quoted

# Numbers stay as they were typed, so that 7 and "7" are one id and a long id loses no digit.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


def read_json_lines(blocks: Iterator[str], source: str, wanted: Sequence[Column]) -> Table:
    # A key can first appear on any line, so columns are chosen once all have been read.
    takers: dict[str, list[Column]] = {}

    def batches() -> Iterator[Batch]:
        for first, lines in numbered(blocks):
            records = [_record(text, n, source) for n, text in enumerate(lines, first)]
            for key in sorted(set().union(*records) - takers.keys()):
                takers[key] = [c for c in wanted if c.knows(key) or c.chosen == key]
            cells = {
                key: _prose(records, key)
                if all(column.is_prose for column in columns)
                else _cells(records, key, source)
                for key, columns in takers.items()
                if columns
            }
            yield cells, np.arange(first, first + len(lines))

    columns, lines = gather(batches(), source)
    keys = list(takers)
    names = {role: keys[place] for role, place in by_name(keys, wanted, source).items()}
    if not all(name in columns for name in names.values()):
        raise SiftrecError(f"The keys of {source} have no order. Choose columns by name.")
    return Table(source, {role: columns[name] for role, name in names.items()}, names, lines)


def _record(text: str, line: int, source: str) -> dict[str, Any]:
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


def _prose(records: list[dict[str, Any]], key: str) -> pa.Array:
    values = (record.get(key) for record in records)
    return pa.array([mended(v) if isinstance(v, str) else None for v in values], pa.string())


def _cells(records: list[dict[str, Any]], key: str, source: str) -> pa.Array:
    values = [record.get(key) for record in records]
    try:
        return pa.array([json.dumps(v) if isinstance(v, bool) else v for v in values], pa.string())
    except (pa.ArrowTypeError, UnicodeError):
        raise SiftrecError(
            f"{source}: {quoted(key)} holds lists, objects or broken text. Give it plain values, "
            "or choose another column."
        ) from None
