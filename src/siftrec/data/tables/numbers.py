"""Numbers as people write them, with either decimal mark and with or without grouped digits."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.data.tables.table import Table, matches

MISSING = r"|na|n/a|#n/a|#[a-z/0]+[!?]|<na>|nan|nat|null|none|\\n|-|–|—|\?|0000-00-00.*"
GROUP_SPACES = "[ '\u2019\u00a0\u202f]"


def _written_with(mark: str, other: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}((\{other}|{GROUP_SPACES})\d{{3}})+"
    return rf"[-+−]?(({whole})(\{mark}\d*)?|\{mark}\d+)(e[-+]?\d+)?"


FORMS = {"point": _written_with(".", ","), "comma": _written_with(",", ".")}
NUMBER = "|".join(FORMS.values())


def holds_numbers(table: Table, role: str) -> bool:
    """Whether a column is mainly numbers, rather than words or dates."""
    if not table.is_text(role):
        return not pa.types.is_timestamp(table.columns[role].type)
    text = table.sample(role)
    return 2 * matches(text, f"{NUMBER}|true|false").sum() >= (~matches(text, MISSING)).sum()


def numbers(table: Table, role: str, decimal: str | None = None) -> np.ndarray:
    """A column as floats, with NaN where a cell has no value. True is 1 and false is 0."""
    try:
        values = _plain_numbers(table, role, decimal)
    except pa.ArrowInvalid:
        written, places = table.distinct(role)
        values = _standard_text(written, role, decimal).cast(pa.float64()).to_numpy()[places]
    if (is_huge := np.abs(values) > np.finfo(np.float32).max).any():
        raise table.refusal(
            role, is_huge, "is infinite or nearly so. Correct it or leave it empty."
        )
    return values


def _plain_numbers(table: Table, role: str, decimal: str | None) -> np.ndarray:
    """The quick way, which raises `ArrowInvalid` unless every cell is a number beyond doubt."""
    cells = table.columns[role]
    may_group_with_points = decimal == "comma" or (decimal is None and table.separator == ";")
    if table.is_text(role) and may_group_with_points:
        cells = cells.cast(pa.int64())
    return cells.cast(pa.float64(), safe=False).to_numpy()


def _standard_text(table: Table, role: str, decimal: str | None) -> pa.ChunkedArray:
    text = table.text(role)
    missing = matches(text, MISSING)
    text = pc.if_else(pa.array(missing), "0", pc.utf8_lower(text))
    for word, number in (("^true$", "1"), ("^false$", "0")):
        text = pc.replace_substring_regex(text, word, number)
    grouping = "," if (decimal or _decimal_mark(table, role, text)) == "point" else r"\."
    if (bad := ~matches(text, FORMS["point" if grouping == "," else "comma"])).any():
        problem = "is not a number, or not written like the others. Correct it or leave it empty."
        raise table.refusal(role, bad, problem)
    text = pc.replace_substring_regex(text, f"{grouping}|{GROUP_SPACES}|^\\+", "")
    text = pc.replace_substring(pc.replace_substring(text, ",", "."), "−", "-")
    return pc.if_else(pa.array(missing), None, text)


def _decimal_mark(table: Table, role: str, text: pa.ChunkedArray) -> str:
    """The mark that some number proves. A point needs no proof outside semicolon files."""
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
