"""CSV and its relatives, with any usual separator. Arrow parses them, a block at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from operator import attrgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from siftrec.common.errors import SiftrecError
from siftrec.data import limits
from siftrec.data.options import FileOptions
from siftrec.data.tables import header
from siftrec.data.tables.columns import Column, count_known_names
from siftrec.data.tables.lists import read_lists
from siftrec.data.tables.table import SAMPLE_ROWS, TEXT, Row, RowBatch, Sheet, matches
from siftrec.data.wording import listed

# Where two fit a file equally well, the one less often found inside a value comes first.
SEPARATORS = ("\t", "::", ";", "|", ",")
SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
OPENED = '"(?:[^"]++|"")*+'
UNQUOTED = r'(?<![^\t\n])(?!"(?:[^"\t\n]|"")*"[\t\n])"[^\t\n]*'
UNCLOSED = (
    "opens a quote that is not closed properly, and would swallow the lines after it. "
    'Remove it, or write it as "" inside quotes.'
)


def read_delimited(
    first: str, rest: Iterator[str], source: str, wanted: Sequence[Column], options: FileOptions
) -> Sheet:
    first = re.sub(r"\Asep=.(?=\n)", "", first)  # Excel's hint would pass for a value.
    head = "\n".join(first.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]).removesuffix("\n") + "\n"
    separator = SPELLED.get(options.separator or "", options.separator) or _detect_separator(
        head, wanted
    )
    if not re.fullmatch(r'::|[^"\r\n\x80-\U0010ffff]', separator):
        raise SiftrecError(f"--separator cannot be {separator!r}. Give one character, :: or tab.")
    rows = _split_rows(head, separator)
    if lists := read_lists(rows, chain([first], rest), separator, source, wanted, options):
        return lists
    sheet, start = header.find_table(rows, wanted, options, source, "line")
    skipped = start + sum(cell.count("\n") for row in rows[:start] for cell in row)
    body = filter(None, chain([first.split("\n", skipped)[-1]], rest))
    batches = _read_batches(body, skipped + 1, len(sheet.sample), separator, source)
    return replace(sheet, batches=batches, separator=separator)


def _detect_separator(head: str, wanted: Sequence[Column]) -> str:
    """Choose the separator that reveals a header, or else the one that gives the most columns."""

    def fit(separator: str) -> tuple[int, int]:
        rows = _split_rows(head, separator)
        if (names := header.find_named_header(rows, wanted)) is None:
            return 0, header.usual_width(rows)
        return count_known_names(rows[names], wanted), len(rows[names])

    best = max((mark for mark in SEPARATORS if mark in f"\t{head}"), key=fit)
    # Spaces are the last resort, because titles, dates and ids hold them too.
    return " " if fit(best) < (0, header.cells_needed(wanted)) <= (0, fit(" ")[1]) else best


def _split_rows(text: str, separator: str) -> list[Row]:
    cells = _parse(*_normalise_separators(text, separator), 1).to_pydict().values()
    return [[cell for cell in row if cell is not None] for row in zip(*cells, strict=True)]


def _normalise_separators(text: str, separator: str) -> tuple[str, str]:
    """Rewrite text for Arrow, which needs a one-character separator and no space before a quote."""
    if separator == "::":
        text, separator = text.replace("::", "\x1f"), "\x1f"
    if separator == " " and any(odd in f"\n{text}" for odd in ("\n# ", "\n ", "  ")):
        text = re.sub(r'(?m)^# [^\s"]*', r'"\g<0>"', text)
        text = re.sub(f'(?m)^ +|({OPENED}")|( ) +', r"\1\2", text)
    elif (
        '"' in text
        and ' "' in text
        and any(f'{before} "' in f"\n{text}" for before in (separator, " ", "\n"))
    ):
        text = re.sub(f'(?m)(?:^|(?<={re.escape(separator)})) *({OPENED}")', r"\1", text)
    return text, separator


def _parse(text: str, separator: str, width: int) -> pa.Table:
    """Parse rows of any length, padded with nulls. It is fastest if most have `width` cells."""
    ragged: list[csv.InvalidRow] = []
    data, names = text.encode(), [str(place) for place in range(width)]
    cells = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: ragged.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
    )
    if not ragged:
        return cells
    ragged.sort(key=(size_of := attrgetter("actual_columns")))
    limits.check_cells(len(cells) + len(ragged), size_of(ragged[-1]))
    others = [
        _parse("".join(f"{row.text}\n" for row in rows), separator, size)
        for size, rows in groupby(ragged, size_of)
    ]
    odd = [row.number - 1 for row in ragged]
    order = np.append(np.delete(np.arange(len(cells) + len(odd)), odd), odd).argsort()
    return pa.concat_tables([cells, *others], promote_options="default").take(order)


def _read_batches(
    blocks: Iterator[str], line: int, width: int, separator: str, source: str
) -> Iterator[RowBatch]:
    unfinished = ""
    for block in blocks:
        text, mark = _normalise_separators(unfinished + block, separator)
        cells, starts, stray = _parse_block(text, mark, width)
        quoting = (line for line in text.split("\n") if '"' in line) if stray is not None else ()
        if mark == "\t" and {line.count(mark) for line in quoting} == {width - 1}:
            # Programs that write tabs seldom quote, so a review can start with a quote mark.
            text = re.sub(UNQUOTED, lambda cell: '"' + cell[0].replace('"', '""') + '"', text)
            cells, starts, stray = _parse_block(text, mark, width)
        if stray is not None:
            raise SiftrecError(f"{source}, line {line + stray:,} {UNCLOSED}")
        cells, lines = header.blank_comments(cells[:-1], width), line + starts[:-2]
        for extra in cells.columns[width:]:
            if len(bad := np.flatnonzero(~matches(pc.fill_null(extra, ""), r"\s*"))):
                row = [cell for column in cells.columns if (cell := column[bad[0]]).is_valid]
                raise SiftrecError(
                    f"{source}, line {lines[bad[0]]:,} has {len(row)} cells where the table has "
                    f"{width}: {listed(row, 8)}. Put quotes around a value that holds the "
                    "separator, or name the right one with --separator."
                )
        yield cells.column, lines
        line += (done := int(starts[-2]))
        unfinished = text.split("\n", done)[-1] if starts[-1] > done + 1 else ""
        if len(unfinished) > 10 * limits.MAX_LINE:
            break
    if unfinished:
        raise SiftrecError(f"{source}, line {line:,} {UNCLOSED}")


def _parse_block(text: str, mark: str, width: int) -> tuple[pa.Table, np.ndarray, int | None]:
    """Return the rows, the line on which each starts, and the first line with a stray quote.

    The line numbers end with that of the line after the last row.
    """
    cells = _parse(f"{text}\n", mark, width)  # An open quote swallows this last, empty row.
    if len(cells) > text.count("\n"):
        return cells, np.arange(len(cells) + 1), None
    breaks = [pc.fill_null(pc.count_substring(column, "\n"), 0) for column in cells.columns]
    starts = np.append(0, (1 + np.sum(breaks, 0)).cumsum())
    lines, is_tab = text.split("\n"), mark == "\t"
    # A review's lines can have commas where a row would, so those need more evidence than tabs.
    telling = cells.columns[: width if is_tab and width > 2 else min(2, width - 1)]
    ids = [set(column.to_pylist()) - {""} for column in telling]
    cell = f'(?:{OPENED}"?|(?!")[^{re.escape(mark)}\n]*+)'
    for row in np.flatnonzero(np.diff(starts) > 1):
        spanned = lines[starts[row] : min(starts[row + 1], len(lines) - 1)]
        rows = [line.split(mark) for line in spanned if line.count(mark) == width - 1]
        known = sum(c in own for row in rows[1:] for c, own in zip(row, ids, strict=False))
        are_rows = known > 0 if is_tab else known > 1 and len(rows) == sum(map(bool, spanned))
        if are_rows or not re.fullmatch(f"{cell}(?:{re.escape(mark)}{cell})*+", "\n".join(spanned)):
            return cells, starts, int(starts[row])
    return cells, starts, None
