"""Numbers as people write them, with either decimal mark and with or without grouped digits."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.data.tables.table import Table, matches

MISSING = r"|na|n/a|#n/a|<na>|nan|nat|null|none|\\n|-|–|—|\?"
GROUP_SPACES = "[ '\u2019\u00a0\u202f]"


def _written_with(mark: str, other: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}((\{other}|{GROUP_SPACES})\d{{3}})+"
    return rf"[-+−]?(({whole})(\{mark}\d*)?|\{mark}\d+)(e[-+]?\d+)?"


FORMS = {"point": _written_with(".", ","), "comma": _written_with(",", ".")}
NUMBER = "|".join(FORMS.values())


def is_missing(table: Table, role: str) -> np.ndarray:
    """Empty cells, and the words that programs write for one. Never used on ids."""
    return matches(table.text(role), MISSING)


def holds_numbers(table: Table, role: str) -> bool:
    """Whether a column is mainly numbers, rather than words or dates, judged by a spread of it."""
    if table.columns[role].type != pa.string():
        return not pa.types.is_timestamp(table.columns[role].type)
    text = table.text(role)
    spread = text.filter(pc.not_equal(text, ""))
    spread = spread.take(np.arange(0, len(spread), len(spread) // 10_000 + 1))
    return 2 * matches(spread, f"{NUMBER}|true|false").sum() >= (~matches(spread, MISSING)).sum()


def numbers(table: Table, role: str, decimal: str | None = None) -> np.ndarray:
    """A column as floats, with NaN where a cell has no value. True is 1 and false is 0."""
    cells = table.columns[role]
    if cells.type == pa.string():
        cells = _standard_text(table, role, decimal)
    values = pc.cast(cells, pa.float64(), safe=False).to_numpy()
    if np.isinf(values).any():
        raise table.refusal(role, np.isinf(values), "is infinite. Correct it or leave it empty.")
    return values


def _standard_text(table: Table, role: str, decimal: str | None) -> pa.ChunkedArray:
    text = table.text(role)
    point_is_decimal = decimal == "point" or (decimal is None and table.separator != ";")
    if matches(text, r"-?\d+(\.\d+)?" if point_is_decimal else r"-?\d+").all():
        return text
    missing = is_missing(table, role)
    text = pc.if_else(pa.array(missing), "0", pc.utf8_lower(text))
    text = pc.replace_substring_regex(
        pc.replace_substring_regex(text, "^true$", "1"), "^false$", "0"
    )
    grouping = "," if (decimal or _decimal_mark(table, role, text)) == "point" else r"\."
    if (bad := ~matches(text, FORMS["point" if grouping == "," else "comma"])).any():
        raise table.refusal(
            role,
            bad,
            "is not a number, or not written like the others. Correct it or leave it empty.",
        )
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
