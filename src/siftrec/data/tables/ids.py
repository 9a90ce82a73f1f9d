"""Ids, kept as they were given."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.common.text import WHOLE
from siftrec.data.tables.table import Table, matches

ROUNDED = r"-?\d([.,]\d+e\+\d|e\+[1-9])\d"  # R writes 100000 as 1e+05, which is exact.


def id_cells(table: Table, role: str) -> pa.ChunkedArray:
    """A column of ids: int64 if the source's were integers, and otherwise text."""
    cells = table.columns[role]
    if pa.types.is_floating(cells.type):
        values = cells.to_numpy()
        if (rounded := np.abs(values) > 2.0 ** (np.finfo(values.dtype).nmant + 1)).any():
            problem = "is a float too large to be exact. Give ids as text."
            raise table.refusal(role, rounded, problem)
        is_whole = (np.nan_to_num(values) % 1 == 0).all()
        return cells.cast(pa.int64()) if is_whole else table.text(role)
    if pa.types.is_integer(cells.type) and (pc.max(cells).as_py() or 0) < 2**63:
        return cells.cast(pa.int64())
    if (rounded := table.matching(role, ROUNDED)).any():
        problem = "is a long id that a spreadsheet has rounded. Export the column again, as text."
        raise table.refusal(role, rounded, problem)
    text = table.text(role)
    has_fractions = matches(text, r"-?\d+\.\d*[1-9]\d*").any()  # Then 1.0 is a name, as 1.1 is.
    return text if has_fractions else pc.replace_substring_regex(text, WHOLE, r"\1")
