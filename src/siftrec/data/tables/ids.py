"""Ids, kept as they were given."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.data.tables.table import Table, matches, spread

ROUNDED = r"\d[.,]\d+e\+\d\d"


def id_cells(table: Table, role: str) -> pa.ChunkedArray:
    """A column of ids: int64 if the source's were integers, and otherwise text."""
    cells = table.columns[role]
    if pa.types.is_floating(cells.type):
        # pandas turns integers into floats as soon as one is missing.
        values = cells.to_numpy()
        if (rounded := np.abs(values) > 2.0 ** (np.finfo(values.dtype).nmant + 1)).any():
            raise table.refusal(
                role, rounded, "is a float too large to be exact. Give ids as text."
            )
        is_whole = (np.nan_to_num(values) % 1 == 0).all()
        return cells.cast(pa.int64()) if is_whole else table.text(role)
    if pa.types.is_integer(cells.type) and (pc.max(cells).as_py() or 0) < 2**63:
        return cells.cast(pa.int64())
    text = table.text(role)
    if matches(text.take(spread(np.arange(len(text)))), ROUNDED).any():
        raise table.refusal(
            role,
            matches(text, ROUNDED),
            "is a long id that a spreadsheet has rounded. Export the column again, as text.",
        )
    return text
