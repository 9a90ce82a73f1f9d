"""Print sections to standard output."""

from collections.abc import Iterable

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from siftrec.common.text import printable
from siftrec.report.section import Claim, Section
from siftrec.report.table import Cell, Table

MARKS = {"better": "+ ", "worse": "- ", "no evidence": "? ", "warning": "! ", "info": "* "}
COLOURS = {"better": "green", "worse": "red", "warning": "yellow"}
ASCII = str.maketrans({"−": "-", "–": "-", "±": "+-", "†": "*", "∞": "inf"})


def show(sections: Iterable[Section]) -> None:
    """Print each section's sentences, commands and unfolded tables."""
    terminal = Terminal()
    for section in sections:
        terminal.print_section(section)


class Terminal:
    def __init__(self) -> None:
        self.console = Console(highlight=False)

    def print_section(self, section: Section) -> None:
        self.print_paragraph(section.title, "bold underline")
        self.print_paragraph(section.headline, "bold")
        for sentence in section.sentences:
            if isinstance(sentence, Claim):
                self.print_paragraph(
                    sentence.text, COLOURS.get(sentence.tone, ""), MARKS[sentence.tone]
                )
            else:
                self.print_paragraph(sentence)
        for command in section.commands:
            self.console.print(self.format_text(f"  {command}", "cyan"), soft_wrap=True)
        for table in section.tables:
            if not table.folded:
                self.print_table(table)
        self.print_paragraph(section.note, "dim")
        if section.headline or not section.parts:
            self.console.print()
        for part in section.parts:
            self.print_section(part)

    def print_paragraph(self, words: str, style: str = "", mark: str = "") -> None:
        lines = self.format_text(words, style).wrap(self.console, self.console.width - len(mark))
        for place, line in enumerate(lines if words else []):
            line.rstrip()
            self.console.print(Text(" " * len(mark) if place else mark, style) + line)

    def print_table(self, table: Table) -> None:
        grid = rich.table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        shown = [index for index, column in enumerate(table.columns) if column.in_terminal]
        rows = [[self.format_cell(row[index]) for index in shown] for row in table.rows]
        for place, column in enumerate(table.columns[index] for index in shown):
            widest = max((row[place].cell_len for row in rows), default=0)
            grid.add_column(
                self.format_text(column.heading),
                justify="right" if column.is_numeric else "left",
                overflow="fold",
                min_width=widest if column.is_numeric else None,
                no_wrap=column.is_numeric,
            )
        for row in rows:
            grid.add_row(*row)
        # Rather than cut a number, a table runs past the edge of a narrow terminal.
        unbounded = self.console.options.update_width(10_000)
        narrowest = self.console.measure(grid, options=unbounded).minimum
        self.print_paragraph(table.caption)
        Console(highlight=False, width=max(self.console.width, narrowest)).print(grid)
        self.print_paragraph(table.note, "dim")

    def format_cell(self, cell: Cell) -> Text:
        return self.format_text(str(cell), "bold" if cell.bold else COLOURS.get(cell.text, ""))

    def format_text(self, words: str, style: str = "") -> Text:
        """Return text that is not parsed as markup, and that the output's encoding can hold."""
        if not (encoding := self.console.encoding).startswith("utf"):
            words = words.translate(ASCII).encode(encoding, "replace").decode(encoding)
        return Text(printable(words), style)
