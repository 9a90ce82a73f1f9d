"""Two layouts that are not tables: LightGCN's lists, and lines that start `(user,item)`."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from siftrec.common.errors import SiftrecError
from siftrec.data.options import FileOptions
from siftrec.data.tables.columns import Column, by_position
from siftrec.data.tables.grid import Batch, Row, gather, is_comment, named_header
from siftrec.data.tables.table import Table
from siftrec.data.tables.text import numbered
from siftrec.data.wording import quoted

PAIR = re.compile(r"\(\s*(\w+)\s*,\s*(\w+)\s*\)(\s|$)")


def starts_with_pairs(head: list[str]) -> bool:
    return PAIR.match(head[0]) is not None


def holds_lists(
    sample: list[Row], separator: str, source: str, wanted: Sequence[Column], options: FileOptions
) -> bool:
    """Lists are divided by spaces, name each user once, and differ in length or are long."""
    if options.layout:
        return options.layout == "lists"
    rows = [cells for row in sample if not is_comment(row) and (cells := [*filter(None, row)])]
    if separator != " " or options.header == "yes" or named_header(sample, wanted) is not None:
        return False
    widths = {len(row) for row in rows}
    if len({row[0] for row in rows}) < len(rows) or max(widths, default=0) <= 2:
        return False
    if max(widths) > 4 and len(widths) > 1 and all(cell.isdigit() for r in rows for cell in r):
        return True
    raise SiftrecError(
        f"A line of {source} could be a user, an item, a signal and a time, or a user and then all "
        "their items. Say which with --layout rows or --layout lists."
    )


def read_lists(
    blocks: Iterator[str], separator: str, source: str, wanted: Sequence[Column]
) -> Table:
    def cells(text: str) -> Row:
        return text.split(None if separator == " " else separator)

    note = "Read each line as a user and then all their items."
    return _read(blocks, cells, source, wanted).noting(note)


def read_pairs(blocks: Iterator[str], source: str, wanted: Sequence[Column]) -> Table:
    def cells(text: str) -> Row:
        if pair := PAIR.match(text):
            return [pair[1], pair[2]]
        raise SiftrecError(f"{source}: the line {quoted(text)} does not start with (user,item).")

    note = "Read the (user,item) pair that starts each line, and not the sampled items after it."
    return _read(blocks, cells, source, wanted).noting(note)


def _read(
    blocks: Iterator[str], cells: Callable[[str], Row], source: str, wanted: Sequence[Column]
) -> Table:
    """One row for each cell of a line after the first. A user with no items gets an empty one."""
    places = by_position(2, wanted, source)

    def batches() -> Iterator[Batch]:
        for first, lines in numbered(blocks):
            rows = [
                cells(text) if text.strip() and not is_comment([text]) else [""] for text in lines
            ]
            owners = np.repeat(np.arange(len(rows)), [max(len(row) - 1, 1) for row in rows])
            users = pa.array([row[0] for row in rows]).take(owners)
            items = pa.array([item for row in rows for item in row[1:] or [""]])
            yield {role: (users, items)[place] for role, place in places.items()}, first + owners

    columns, lines = gather(batches(), source)
    names = {role: str(place + 1) for role, place in places.items()}
    return Table(source, columns, names, lines, has_header=False)
