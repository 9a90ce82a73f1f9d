"""Sections on standard output."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from siftrec.report.section import Claim, Section
from siftrec.report.table import Table
from siftrec.report.wording import printable

MARKS = {"better": "+", "worse": "-", "no evidence": "?", "warning": "!", "info": "*"}
COLOURS = {"better": "green", "worse": "red", "warning": "yellow"}
ASCII = str.maketrans({"−": "-", "–": "-", "±": "+-", "†": "*", "∞": "inf"})


def show(sections: Iterable[Section]) -> None:
    """Print each section's sentences, commands and unfolded tables."""
    console = Console(highlight=False)
    for section in sections:
        _section(console, section)


def _section(console: Console, section: Section) -> None:
    console.print(_text(console, section.title, "bold underline"))
    if section.headline:
        console.print(_text(console, section.headline, "bold"))
    for sentence in section.sentences:
        if isinstance(sentence, Claim):
            line = Grid.grid(padding=(0, 1))
            line.add_column(style=COLOURS.get(sentence.tone, ""))
            line.add_column(overflow="fold")
            line.add_row(MARKS[sentence.tone], _text(console, sentence.text))
            console.print(line)
        else:
            console.print(_text(console, sentence))
    for command in section.commands:
        console.print(_text(console, f"  {command}", "cyan"), soft_wrap=True)
    for table in section.tables:
        if not table.folded:
            _table(console, table)
    console.print()
    for part in section.parts:
        _section(console, part)


def _table(console: Console, table: Table) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    shown = [index for index, column in enumerate(table.columns) if column.in_terminal]
    rows = [
        [
            _text(console, str(row[i]), "bold" if row[i].bold else COLOURS.get(row[i].text, ""))
            for i in shown
        ]
        for row in table.rows
    ]
    for place, column in enumerate(table.columns[index] for index in shown):
        whole = max((row[place].cell_len for row in rows), default=0) if column.is_numeric else None
        side = "right" if column.is_numeric else "left"
        grid.add_column(
            _text(console, column.heading), justify=side, overflow="fold", min_width=whole
        )  # type: ignore[arg-type]
    for row in rows:
        grid.add_row(*row)
    # Rather than cut a number, a table runs past the edge of a narrow terminal.
    narrowest = console.measure(grid, options=console.options.update_width(10_000)).minimum
    console.print(_text(console, table.caption))
    Console(highlight=False, width=max(console.width, narrowest)).print(grid)
    if table.note:
        console.print(_text(console, table.note, "dim"))


def _text(console: Console, text: str, style: str = "") -> Text:
    """Never read as markup, and in characters that the stream can carry."""
    if not console.encoding.startswith("utf"):
        text = text.translate(ASCII).encode(console.encoding, "replace").decode(console.encoding)
    return Text(printable(text), style)
