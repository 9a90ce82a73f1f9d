"""A table in GitHub's Markdown."""

import re
from collections.abc import Iterable

from siftrec.common.text import printable
from siftrec.report.table import Cell, Table


def markdown(table: Table) -> str:
    lines = [
        _escaped(table.caption),
        "",
        _row(_escaped(column.heading) for column in table.columns),
        _row("---:" if column.is_numeric else ":---" for column in table.columns),
        *(_row(map(_cell, row)) for row in table.rows),
        "",
        _escaped(table.note),
    ]
    return "\n".join(lines).strip() + "\n"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(cell: Cell) -> str:
    text = _escaped(str(cell))
    return f"**{text}**" if cell.bold else text


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#$~]", r"\\\g<0>", printable(text))
