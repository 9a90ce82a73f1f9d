"""Sources with typed columns: frames, Parquet, NumPy arrays and sparse matrices."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from siftrec.common.errors import NoRowsError, SiftrecError
from siftrec.data import limits
from siftrec.data.tables.table import SAMPLE_ROWS, TEXT, Row, RowBatch, Sheet, as_text
from siftrec.data.tables.text import replace_surrogates
from siftrec.data.tables.times import TICKS
from siftrec.data.wording import counted

Reader = Callable[[int, int], pa.ChunkedArray]
"""Given a column's index and a number of rows, it reads at least that many cells."""


def read_frame(frame: Any, source: str = "the frame") -> Sheet:
    if sparse.issparse(frame) and frame.ndim == 2:
        return _read_matrix(sparse.coo_array(frame, copy=True))
    if isinstance(frame, np.ndarray) and _is_table(frame):
        import pandas as pd

        frame = pd.DataFrame(frame)
    if hasattr(frame, "iloc") and frame.ndim == 2:
        if levels := [name for name in frame.index.names if name and name not in frame.columns]:
            frame = frame.reset_index(levels)
        header = (
            None if [*frame.columns] == [*range(frame.shape[1])] else [*map(str, frame.columns)]
        )
        return _build_sheet(source, header, frame.shape, partial(_from_pandas, frame))
    if hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "dtype"):
        table = pa.table(frame)
        return _build_sheet(
            source, table.column_names, table.shape, lambda at, rows: table[at][:rows]
        )
    shape = f" of shape {frame.shape}" if isinstance(frame, np.ndarray) else ""
    raise SiftrecError(
        f"Cannot read a {type(frame).__name__}{shape}. Pass a path, a pandas, Polars or Arrow "
        "frame, a SciPy sparse matrix, or an array with a row for each pair."
    )


def read_parquet(file: IO[bytes], source: str) -> Sheet:
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file)
    names, head = parquet.schema_arrow.names, next(parquet.iter_batches(SAMPLE_ROWS), None)

    def read(place: int, rows: int) -> pa.ChunkedArray:
        cells = head.select([place]) if head and rows <= len(head) else parquet.read([names[place]])
        return pa.table(cells)[0]

    return _build_sheet(source, names, (parquet.metadata.num_rows, len(names)), read)


def _read_matrix(entries: sparse.coo_array) -> Sheet:
    entries.sum_duplicates()
    zeros = entries.nnz - np.count_nonzero(entries.data)
    entries.eliminate_zeros()
    cells = pa.table({"user": entries.row, "item": entries.col, "signal": entries.data})
    notes = (f"Dropped {counted(zeros, 'row')} for a stored zero.",) if zeros else ()
    return replace(read_frame(cells, "the matrix"), notes=notes)


def _is_table(array: np.ndarray) -> bool:
    if fields := array.dtype.names:
        return array.ndim == 1 and all(array[name].ndim == 1 for name in fields)
    return array.ndim == 2 and 2 <= array.shape[1] <= min(4, len(array) - 1)


def _from_pandas(frame: Any, place: int, rows: int) -> pa.ChunkedArray:
    cells = frame.iloc[:rows, place]
    try:
        return pa.chunked_array(pa.array(cells, from_pandas=True))
    except (pa.ArrowException, OverflowError, UnicodeError):  # Mixed types, or odd objects.
        texts = [replace_surrogates(str(cell)) for cell in cells]
        return pa.chunked_array(pa.array(texts, TEXT, mask=cells.isna().to_numpy()))


def _build_sheet(source: str, header: Row | None, shape: tuple[int, int], read: Reader) -> Sheet:
    rows, width = shape
    if not rows:
        raise NoRowsError(source)
    limits.check_rows(rows, source)
    first = (read(place, min(rows, SAMPLE_ROWS)) for place in range(width))
    sample = [as_text(_simplify_type(cells)).to_pylist() for cells in first]

    def batches() -> Iterator[RowBatch]:
        yield lambda place: _simplify_type(read(place, rows)), np.arange(1, rows + 1)

    return Sheet(source, header, sample, batches(), "row")


def _simplify_type(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Keep integers, floats and timestamps. Lists and objects become null, and the rest text."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        coded = cells.combine_chunks()
        return _simplify_type(pa.chunked_array(coded.dictionary)).take(coded.indices)
    if isinstance(kind, pa.UuidType):
        return pa.chunked_array([[cell and str(cell) for cell in cells.to_pylist()]], TEXT)
    if pa.types.is_duration(kind):
        return pc.divide(
            cells.cast(pa.int64()).cast("float64", safe=False), float(TICKS[kind.unit])
        )
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(cells), None, cells)
    if pa.types.is_integer(kind) or pa.types.is_timestamp(kind):
        return cells
    try:
        return cells.cast(TEXT)
    except pa.ArrowException:
        return pa.chunked_array(pa.nulls(len(cells)))
