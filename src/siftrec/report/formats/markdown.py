"""A table in GitHub's Markdown."""

import re
from collections.abc import Iterable

from siftrec.common.text import printable
from siftrec.report.table import Cell, Table


def markdown(table: Table) -> str:
    lines = [
        _escape(table.caption),
        "",
        _format_row(_escape(column.heading) for column in table.columns),
        _format_row("---:" if column.is_numeric else ":---" for column in table.columns),
        *(_format_row(map(_format_cell, row)) for row in table.rows),
        "",
        _escape(table.note),
    ]
    return "\n".join(lines).strip() + "\n"


def _format_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _format_cell(cell: Cell) -> str:
    text = _escape(str(cell))
    return f"**{text}**" if cell.bold else text


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#$~]", r"\\\g<0>", printable(text))
