"""Two layouts that are not tables: LightGCN's lists, and lines that start `(user,item)`."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from siftrec.common.errors import SiftrecError
from siftrec.data.options import FileOptions
from siftrec.data.tables.columns import Column
from siftrec.data.tables.header import is_comment, named_header
from siftrec.data.tables.table import Batch, Row, Sheet
from siftrec.data.tables.text import numbered
from siftrec.data.wording import quoted

PAIR = re.compile(r"\(\s*(\w+)\s*,\s*(\w+)\s*\)(\s|$)")


def as_lists(
    rows: list[Row],
    text: Iterator[str],
    mark: str,
    source: str,
    wanted: Sequence[Column],
    options: FileOptions,
) -> Sheet | None:
    """The sheet of a file in which a line is a pair, or a user and then all their items."""

    def pair(line: str) -> Row:
        if found := PAIR.match(line):
            return [found[1], found[2]]
        raise SiftrecError(f"{source}: the line {quoted(line)} does not start with (user,item).")

    is_bare = mark == " " and named_header(rows, wanted) is None
    if PAIR.match(mark.join(rows[0])):
        batches = _batches(text, pair)
        note = "Read the (user,item) pair that starts each line, and not the items after it."
    elif options.layout == "lists" or (is_bare and _are_lists(rows, source, options)):
        batches = _batches(text, lambda line: line.split(None if mark == " " else mark))
        note = "Read each line as a user and then all their items."
    else:
        return None
    return Sheet(source, None, [[], []], batches, notes=(note,))


def _are_lists(rows: list[Row], source: str, options: FileOptions) -> bool:
    """Lists name each user once, and differ in length or are long."""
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


def _batches(text: Iterator[str], cells: Callable[[str], Row]) -> Iterator[Batch]:
    """One row for each cell of a line after the first. A user with no items gets an empty one."""
    for first, lines in numbered(text):
        rows = [cells(line) if line.strip() and not is_comment([line]) else [""] for line in lines]
        owners = np.repeat(np.arange(len(rows)), [max(len(row) - 1, 1) for row in rows])
        users = pa.array([row[0] for row in rows]).take(owners)
        items = [item for row in rows for item in row[1:] or [""]]
        yield pa.table({"user": users, "item": items}).column, first + owners
