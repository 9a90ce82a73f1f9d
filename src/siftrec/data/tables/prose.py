"""Columns of words, such as reviews."""

from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.common import memory
from siftrec.common.text import PADDING
from siftrec.data.tables.numbers import MISSING, holds_numbers
from siftrec.data.tables.table import Table, matches

# Cleaning copies the text, and Python keeps up to four bytes a character beside each `str`'s own.
BYTES_PER_BYTE, BYTES_PER_ROW = 4, 60


def unguarded(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the apostrophe that `for_spreadsheet` puts before what could start a formula."""
    return pc.replace_substring_regex(text, r"^'+\s*([-=+@])", r"\1")


def prose(table: Table, role: str) -> np.ndarray | None:
    """Each cell as a `str`, the same from any format. None unless the column is mainly words."""
    if not table.is_text(role) or holds_numbers(table, role):
        return None
    cells = table.text(role)
    memory.require(
        BYTES_PER_BYTE * cells.nbytes + BYTES_PER_ROW * len(cells),
        f"Keeping {table.label(role)} of {table.source}, which --text-col none leaves out,",
    )
    cells = pc.replace_substring_regex(cells, r"\r\n?|\x00", "\n")
    cells = unguarded(pc.utf8_trim(cells, PADDING))
    texts = np.where(matches(cells, MISSING), "", cells.to_numpy())
    return np.fromiter((normalize("NFC", text) for text in texts), object)
