"""Parse the cells of a column as numbers, ids or review text."""

from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.common import memory
from siftrec.common.text import PADDING, WHOLE
from siftrec.data.tables.table import Table, matches

MISSING = r"|na|n/a|#n/a|#[a-z/0]+[!?]|<na>|nan|nat|null|none|\\n|-|–|—|\?|0000-00-00.*"
GROUP_SPACES = "[ '\u2019\u00a0\u202f]"
ROUNDED_ID = r"-?\d([.,]\d+e\+\d|e\+[1-9])\d"  # R writes 100000 as 1e+05, which is exact.
# Cleaning copies the text, and Python keeps up to four bytes a character beside each `str`'s own.
BYTES_PER_BYTE, BYTES_PER_ROW = 4, 60


def _number_pattern(mark: str, other: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}((\{other}|{GROUP_SPACES})\d{{3}})+"
    return rf"[-+−]?(({whole})(\{mark}\d*)?|\{mark}\d+)(e[-+]?\d+)?"


FORMS = {"point": _number_pattern(".", ","), "comma": _number_pattern(",", ".")}
NUMBER = "|".join(FORMS.values())


def holds_numbers(table: Table, role: str) -> bool:
    """Whether a column is mainly numbers, rather than words or dates."""
    if not table.is_text(role):
        return not pa.types.is_timestamp(table.columns[role].type)
    text = table.sample(role)
    return 2 * matches(text, f"{NUMBER}|true|false").sum() >= (~matches(text, MISSING)).sum()


def parse_numbers(table: Table, role: str, decimal: str | None = None) -> np.ndarray:
    """Parse floats, with NaN for an empty cell, 1 for true and 0 for false."""
    try:
        values = _cast_numbers(table, role, decimal)
    except pa.ArrowInvalid:
        written, codes = table.distinct(role)
        values = _normalise_numbers(written, role, decimal).cast(pa.float64()).to_numpy()[codes]
    if (is_huge := np.abs(values) > np.finfo(np.float32).max).any():
        raise table.refusal(
            role, is_huge, "is infinite or nearly so. Correct it or leave it empty."
        )
    return values


def _cast_numbers(table: Table, role: str, decimal: str | None) -> np.ndarray:
    """The fast path. It raises `ArrowInvalid` unless every cell is an unambiguous number."""
    cells = table.columns[role]
    may_group_with_points = decimal == "comma" or (decimal is None and table.separator == ";")
    if table.is_text(role) and may_group_with_points:
        cells = cells.cast(pa.int64())
    return cells.cast(pa.float64(), safe=False).to_numpy()


def _normalise_numbers(table: Table, role: str, decimal: str | None) -> pa.ChunkedArray:
    text = table.text(role)
    missing = matches(text, MISSING)
    text = pc.if_else(pa.array(missing), "0", pc.utf8_lower(text))
    for word, number in (("^true$", "1"), ("^false$", "0")):
        text = pc.replace_substring_regex(text, word, number)
    grouping = "," if (decimal or _infer_decimal_mark(table, role, text)) == "point" else r"\."
    if (bad := ~matches(text, FORMS["point" if grouping == "," else "comma"])).any():
        problem = "is not a number, or not written like the others. Correct it or leave it empty."
        raise table.refusal(role, bad, problem)
    text = pc.replace_substring_regex(text, f"{grouping}|{GROUP_SPACES}|^\\+", "")
    text = pc.replace_substring(pc.replace_substring(text, ",", "."), "−", "-")
    return pc.if_else(pa.array(missing), None, text)


def _infer_decimal_mark(table: Table, role: str, text: pa.ChunkedArray) -> str:
    """Infer the mark from unambiguous numbers. Outside semicolon files, a point is assumed."""
    point, comma = matches(text, FORMS["point"]), matches(text, FORMS["comma"])
    if (point != comma).any():
        return "point" if point.sum() >= comma.sum() else "comma"
    doubtful = point & matches(text, ".*[,.].*" if table.separator == ";" else ".*,.*")
    if doubtful.any():
        raise table.refusal(
            role,
            doubtful,
            "could have decimals or thousands. Name the decimal mark with --decimal point or "
            "--decimal comma.",
        )
    return "point"


def parse_ids(table: Table, role: str) -> pa.ChunkedArray:
    """Return ids as they were given: int64 if the source had integers, and otherwise text."""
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
    if (rounded := table.matching(role, ROUNDED_ID)).any():
        problem = "is a long id that a spreadsheet has rounded. Export the column again, as text."
        raise table.refusal(role, rounded, problem)
    text = table.text(role)
    has_fractions = matches(text, r"-?\d+\.\d*[1-9]\d*").any()  # Then 1.0 is a name, as 1.1 is.
    return text if has_fractions else pc.replace_substring_regex(text, WHOLE, r"\1")


def remove_formula_guard(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Remove the apostrophe that `for_spreadsheet` puts before a cell that looks like a formula."""
    return pc.replace_substring_regex(text, r"^'+\s*([-=+@])", r"\1")


def parse_text(table: Table, role: str) -> np.ndarray | None:
    """Return each cell as a normalised `str`, or None if the column is not mainly words."""
    if not table.is_text(role) or holds_numbers(table, role):
        return None
    cells = table.text(role)
    memory.require(
        BYTES_PER_BYTE * cells.nbytes + BYTES_PER_ROW * len(cells),
        f"Keeping {table.label(role)} of {table.source}, which --text-col none leaves out,",
    )
    cells = pc.replace_substring_regex(cells, r"\r\n?|\x00", "\n")
    cells = remove_formula_guard(pc.utf8_trim(cells, PADDING))
    texts = np.where(matches(cells, MISSING), "", cells.to_numpy())
    return np.fromiter((normalize("NFC", text) for text in texts), object)
