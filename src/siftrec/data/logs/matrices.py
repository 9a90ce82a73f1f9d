"""Tables with a row for each user and a column for each item."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.common.errors import SiftrecError
from siftrec.common.text import PADDING
from siftrec.data.logs.placeholders import TOTAL
from siftrec.data.tables.cells import MISSING, NUMBER
from siftrec.data.tables.columns import Column, normalise
from siftrec.data.tables.table import RowBatch, Sheet, as_text, matches

# Jester writes 99 for a joke that was not rated.
NO_EVENT = rf"{MISSING}|(0|99)([.,]0*)?|false|no|n"
VALUE = re.compile(f"{NO_EVENT}|{NUMBER}|true|yes|y|x", re.IGNORECASE)
FEWEST_COLUMNS, MOST_LEVELS = 5, 12


def refuse_matrix(sheet: Sheet) -> None:
    """Raise if every column but the first holds values, and the second cannot be ids."""
    columns = [cells[not sheet.header :] for cells in sheet.sample[1:]]  # Row 1 may be a header.
    levels = {cell for column in columns for cell in column}
    are_ticks = len(levels) <= 2 and (sheet.header or not any(map(str.isdigit, levels)))
    if len(sheet.sample) < (3 if are_ticks else FEWEST_COLUMNS) or not levels:
        return
    if not all(map(VALUE.fullmatch, levels)):
        return
    has_fractions = all(any(re.search(r"[.,]0*[1-9]", c) for c in s) for s in columns[:3:2])
    is_sparse = 2 * sum(cell in ("", "0") for cell in columns[0]) > len(columns[0]) > MOST_LEVELS
    if has_fractions or is_sparse or len(levels) <= min(MOST_LEVELS, len(columns[0])):
        raise SiftrecError(
            f"{sheet.source} looks like a matrix, with a column for each item. Pass --layout wide "
            "to read it so, or --layout rows if each row is one event."
        )


def melt(sheet: Sheet, user: Column) -> Sheet:
    """Make a row for each filled cell. If no column holds user ids, each line is a user."""
    names, header = sheet.names, ["user", "item", "signal"]
    found = replace(user, required=False).find(names, sheet.source)
    first, *others = sheet.sample
    first = [*filter(None, first)]
    are_names = normalise(names[0]) in ("", "id", "index") or not all(map(VALUE.fullmatch, first))
    values = {cell for column in others for cell in column}
    # Numbers that are unlike the cells are ids if they differ, and otherwise counts or totals.
    is_apart = found is None and (are_names or 2 * sum(c in values for c in first) < len(first))
    are_ids = len(set(first)) == len(first) and (is_apart or len(first) > MOST_LEVELS)
    owner = 0 if found is None and (are_names or (are_ids and "." not in "".join(first))) else found
    items = [
        place
        for place in range(is_apart, len(names))
        if place != owner and not re.fullmatch(TOTAL, names[place], re.IGNORECASE)
    ]

    def batches() -> Iterator[RowBatch]:
        for cells, lines in sheet.batches:
            users = pa.array(lines) if owner is None else cells(owner)
            for place in items:
                text = pc.utf8_trim(as_text(cells(place)), PADDING)
                rows = np.flatnonzero(~matches(text, NO_EVENT))
                columns = [users.take(rows), pa.repeat(names[place], len(rows)), text.take(rows)]
                yield pa.table(columns, header).column, lines[rows]

    users = f"the {sheet.unit}s' numbers" if owner is None else f"column {owner + 1}"
    note = (
        f"Read a matrix: users from {users}, and items from {len(items):,} columns. A cell that is "
        "empty, 0 or 99 is no event."
    )
    notes = (*sheet.notes, note)
    return replace(sheet, header=header, sample=[[], [], []], batches=batches(), notes=notes)
