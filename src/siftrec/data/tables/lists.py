"""Two layouts that are not tables: LightGCN's lists, and lines that start `(user,item)`."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from siftrec.common.errors import SiftrecError
from siftrec.data.options import FileOptions
from siftrec.data.tables.columns import Column
from siftrec.data.tables.header import find_named_header, is_comment
from siftrec.data.tables.table import Row, RowBatch, Sheet
from siftrec.data.tables.text import number_lines
from siftrec.data.wording import quoted

PAIR = re.compile(r"\(\s*(\w+)\s*,\s*(\w+)\s*\)(\s|$)")


def read_lists(
    rows: list[Row],
    text: Iterator[str],
    mark: str,
    source: str,
    wanted: Sequence[Column],
    options: FileOptions,
) -> Sheet | None:
    """Read a file whose lines are pairs, or a user and all their items. Return None otherwise."""

    def pair(line: str) -> Row:
        if found := PAIR.match(line):
            return [found[1], found[2]]
        raise SiftrecError(f"{source}: the line {quoted(line)} does not start with (user,item).")

    is_bare = mark == " " and find_named_header(rows, wanted) is None
    if PAIR.match(mark.join(rows[0])):
        batches = _read_batches(text, pair)
        note = "Read the (user,item) pair that starts each line, and not the items after it."
    elif options.layout == "lists" or (is_bare and _are_lists(rows, source, options)):
        batches = _read_batches(text, lambda line: line.split(None if mark == " " else mark))
        note = "Read each line as a user and then all their items."
    else:
        return None
    return Sheet(source, None, [[], []], batches, notes=(note,))


def _are_lists(rows: list[Row], source: str, options: FileOptions) -> bool:
    """Whether lines are lists of items: each user comes once, and the lines vary in length."""
    rows = [cells for row in rows if not is_comment(row) and (cells := [*filter(None, row)])]
    widths = {len(row) for row in rows}
    if options.layout or options.header == "yes" or max(widths, default=0) <= 2:
        return False
    if len({row[0] for row in rows}) < len(rows):
        return False
    if max(widths) > 4 and len(widths) > 1 and all(cell.isdigit() for r in rows for cell in r):
        return True
    raise SiftrecError(
        f"A line of {source} could be a user, an item, a signal and a time, or a user and then all "
        "their items. Say which with --layout rows or --layout lists."
    )


def _read_batches(text: Iterator[str], cells: Callable[[str], Row]) -> Iterator[RowBatch]:
    """Make a row for each item of a line. A user with no items gets one row with an empty item."""
    for first, lines in number_lines(text):
        rows = [cells(line) if line.strip() and not is_comment([line]) else [""] for line in lines]
        owners = np.repeat(np.arange(len(rows)), [max(len(row) - 1, 1) for row in rows])
        users = pa.array([row[0] for row in rows]).take(owners)
        items = [item for row in rows for item in row[1:] or [""]]
        yield pa.table({"user": users, "item": items}).column, first + owners
