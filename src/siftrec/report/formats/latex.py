"""A table for pdfLaTeX, in ASCII. It needs the packages booktabs and graphicx, and no others."""

import unicodedata
from collections.abc import Iterable

from siftrec.common.text import printable
from siftrec.report.table import Cell, Table
from siftrec.report.wording import code_point

ROWS_A_PAGE = 36
SYMBOLS = {
    **{character: f"\\{character}" for character in "&%#_{}"},
    # After a row's \\, a bare [ or * would be read as an argument. Two hyphens would merge.
    **{character: f"{{{character}}}" for character in "[]*-`"},
    "\\": r"$\backslash$",
    "$": r"{\char36}",
    "~": r"\~{}",
    "^": r"\^{}",
    '"': r"\texttt{\char34}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "±": r"$\pm$",
    "−": "$-$",
    "×": r"$\times$",
    "†": r"$\dagger$",
    "∞": r"$\infty$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "–": "--",
    "ß": r"{\ss}",
    "ø": r"{\o}",
    "æ": r"{\ae}",
}
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))

FLOAT = r"""\begin{table}[htbp]
\centering
\caption{%(caption)s}%(label)s
\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{%(columns)s}
\toprule
%(headings)s
\midrule
%(rows)s
\bottomrule
\end{tabular}}
\par\smallskip{\footnotesize %(note)s\par}
\end{table}
"""


def latex(table: Table, label: str) -> str:
    """Return one float, or several if the rows would not fit on a page."""
    columns = "".join(
        "r" if column.is_numeric else r"p{0.5\linewidth}" if table.is_prose(index) else "l"
        for index, column in enumerate(table.columns)
    )
    step = ROWS_A_PAGE // 3 if "p" in columns else ROWS_A_PAGE
    floats = [
        FLOAT
        % {
            "caption": _escape(f"{table.caption} (continued)" if start else table.caption),
            "label": "" if start else f"\\label{{tab:{label}}}",
            "columns": columns,
            "headings": _format_row(_escape(column.heading) for column in table.columns),
            "rows": "\n".join(
                _format_row(map(_format_cell, row)) for row in table.rows[start : start + step]
            ),
            "note": _escape(table.note),
        }
        for start in range(0, len(table.rows) or 1, step)
    ]
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\n".join(floats)


def _format_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _format_cell(cell: Cell) -> str:
    text = f"\\textbf{{{_escape(cell.text)}}}" if cell.bold else _escape(cell.text)
    return f"{text} {{\\scriptsize {_escape(cell.margin)}}}" if cell.margin else text


def _escape(text: str) -> str:
    return "".join(map(_escape_character, unicodedata.normalize("NFC", printable(text))))


def _escape_character(character: str) -> str:
    if character in SYMBOLS or character.isascii():
        return SYMBOLS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{letter}}}"
    return _escape(code_point(character))
