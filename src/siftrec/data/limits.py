"""The largest input that is read. Anything larger is refused before it fills the memory."""

from pathlib import Path

from siftrec.common import memory
from siftrec.common.errors import SiftrecError

MAX_ROWS = 500_000_000
MAX_LINE = 1_000_000
MAX_UNPACKED = 80_000_000_000
# Logs pack to a fifth or so of their size. Only a damaged or hostile archive comes near this.
MAX_EXPANSION = 200
ANY_EXPANSION_UP_TO = 100_000_000
MAX_BLOCK_CELLS = 100_000_000
# The peak memory of reading, splitting and numbering.
BYTES_PER_ROW = 120


def check_rows(rows: int, source: str) -> None:
    if rows > MAX_ROWS:
        raise SiftrecError(f"{source} has more than the limit of {MAX_ROWS:,} rows. Use a sample.")
    if rows * BYTES_PER_ROW > (free := memory.available()):
        raise SiftrecError(
            f"{source} has {rows:,} rows or more, too many for the {free / 1e9:,.1f} GB of memory "
            f"left. Allow about {2 * BYTES_PER_ROW} bytes a row, or use a sample."
        )


def check_cells(rows: int, widest: int) -> None:
    """Rows are padded to the widest in their block, so one damaged line could fill the memory."""
    if rows * widest > MAX_BLOCK_CELLS:
        raise SiftrecError(f"A line has {widest:,} cells, far more than the others. Remove it.")


def check_stream(size: int) -> None:
    if size > MAX_UNPACKED:
        raise SiftrecError(f"The input is longer than the limit of {MAX_UNPACKED / 1e9:.0f} GB.")


def check_unpacked(size: int, path: Path) -> None:
    limit = min(MAX_UNPACKED, max(ANY_EXPANSION_UP_TO, MAX_EXPANSION * path.stat().st_size))
    if size > limit:
        raise SiftrecError(
            f"{path} unpacks to more than {limit / 1e6:,.0f} MB. The limit is {MAX_EXPANSION} "
            f"times a file's own size, and {MAX_UNPACKED / 1e9:.0f} GB in all."
        )
