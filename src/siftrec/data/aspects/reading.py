"""Read the file given to `--aspects`, in any of its formats, as a table with a row per tuple."""

import pickle
import re
from dataclasses import replace
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.common.errors import SiftrecError
from siftrec.common.text import PADDING
from siftrec.data import limits, roles
from siftrec.data.tables.columns import Column
from siftrec.data.tables.reading import read_table, tidy_rows
from siftrec.data.tables.table import Table, concatenate
from siftrec.data.tables.text import (
    number_lines,
    open_unpacked,
    read_blocks,
    read_bytes,
    replace_surrogates,
)
from siftrec.data.wording import quoted

WANTED = (
    replace(roles.USER, option=None),
    replace(roles.ITEM, option=None),
    Column("aspect", ("aspect", "feature"), required=True),
    Column("opinion", ("opinion",)),
    Column("sentiment", ("sentiment", "polarity"), required=True),
)
ROLES = tuple(column.role for column in WANTED)
# A sentence that advises an option. Those options describe DATA, not this file.
ADVICE = re.compile(r"(?<=\. )(?:(?!\. ).)* --(?:encoding|separator|header|layout|sheet|decimal).*")
CURE = "Save it as CSV in UTF-8, with the header user,item,aspect,opinion,sentiment."
# The opinion must not be a number, or a time of day would look like a tuple.
CORNAC_LINE = re.compile(rb"^[^,\n]+,[^,\n]+,[^,:\n]+:(?!\d+:)[^,\n]*: *[-+]?[\d.]+ *(,|$)", re.M)
# Protocols 2 to 5 start with their number. In 0 and 1, this is how a list starts.
PICKLE = re.compile(rb"\x80[\x02-\x05]|\(lp\d|\]q[\x00\x01]")
PICKLE_LAYOUT = (
    "Sentires-Guide writes a list of dicts with the keys 'user', 'item' and 'sentence', which is "
    "a list of (feature, opinion, sentence, sentiment)."
)


def read_tuples(source: Any) -> Table:
    try:
        table = _read_any_format(source)
    except SiftrecError as error:
        raise SiftrecError(f"--aspects: {ADVICE.sub(CURE, str(error))}") from None
    lacks_one = table.is_empty("user") | table.is_empty("item") | table.is_empty("aspect")
    return table.without(lacks_one, "with no user, item or aspect")


def _read_any_format(source: Any) -> Table:
    if isinstance(source, str | PathLike) and (path := Path(source).expanduser()).is_file():
        with open_unpacked(path) as file:
            if PICKLE.match(file.read(8)):
                file.seek(0)
                return tidy_rows(_read_sentires(read_bytes(file, path), path), WANTED)
        if is_cornac(path):
            with open_unpacked(path) as file:
                text = number_lines(read_blocks(file, path, "utf-8"))
                pieces = (_parse_cornac(reviews, line, path) for line, reviews in text)
                return tidy_rows(concatenate(pieces, str(path)), WANTED)
    return read_table(source, WANTED)


def is_cornac(path: Path) -> bool:
    with open_unpacked(path) as file:
        head = file.read(10_000).replace(b"\r", b"\n")
    # The packed bytes of Parquet or a workbook could match by chance.
    return b"\0" not in head and CORNAC_LINE.search(head) is not None


def _parse_cornac(reviews: list[str], first_line: int, path: Path) -> Table:
    """Parse lines of Cornac's `sentiment.txt`, such as `u17,b42,handle:sturdy:1,lid:loose:-1`."""
    # Padding gives a blank line, or a review with no tuple, its two ids and one empty cell.
    padded = [",," if text.startswith("# ") else f"{text},," for text in reviews]
    cells = pc.split_pattern(pa.array(padded), ",")
    rest = pc.list_slice(cells, 2)
    tuples = pc.utf8_trim(rest.flatten(), PADDING)
    is_filled = pc.not_equal(tuples, "")
    tuples, owners = tuples.filter(is_filled), pc.list_parent_indices(rest).filter(is_filled)
    lines = first_line + owners.to_numpy()
    if len(bad := np.flatnonzero(pc.count_substring(tuples, ":").to_numpy() < 2)):
        raise SiftrecError(
            f"{path}, line {lines[bad[0]]:,}: {quoted(tuples[bad[0]].as_py())} is not "
            "aspect:opinion:sentiment. Correct it or remove it."
        )
    # An opinion can hold a colon, as a smiley does.
    aspects, tails = _first_two(pc.split_pattern(tuples, ":", max_splits=1))
    opinions, sentiments = _first_two(pc.split_pattern(tails, ":", max_splits=1, reverse=True))
    users, items = (ids.take(owners) for ids in _first_two(cells))
    columns = dict(zip(ROLES, (users, items, aspects, opinions, sentiments), strict=True))
    return Table(str(path), columns, {role: role for role in ROLES}, lines)


def _first_two(lists: pa.Array) -> tuple[pa.Array, pa.Array]:
    return pc.list_element(lists, 0), pc.list_element(lists, 1)


class PlainUnpickler(pickle.Unpickler):
    """Load only plain values. A pickle can run code only by looking up a name, which is refused."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise SiftrecError(
            f"it asks for {quoted(f'{module}.{name}')}, and a class or function could run code"
        )


def _read_sentires(data: bytes, path: Path) -> Table:
    """Read Sentires-Guide's pickle. A review that has no tuples lacks the key `sentence`."""
    try:
        reviews = PlainUnpickler(BytesIO(data), encoding="utf-8").load()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise SiftrecError(
            f"{path} is a pickle that cannot be read: {error or type(error).__name__}. Only "
            f"lists, dicts, text and plain numbers are loaded. {PICKLE_LAYOUT}"
        ) from None
    if not isinstance(reviews, list):
        raise SiftrecError(f"{path} holds a {type(reviews).__name__}. {PICKLE_LAYOUT}")
    rows: list[tuple] = []
    numbers: list[int] = []
    for number, review in enumerate(reviews, 1):
        if (tuples := _parse_review(review)) is None:
            raise SiftrecError(f"{path}, review {number:,} has another layout. {PICKLE_LAYOUT}")
        rows += tuples
        numbers += [number] * len(tuples)
        if len(rows) % 100_000 < len(tuples):
            limits.check_rows(len(rows), str(path))
    if not rows:
        raise SiftrecError(f"{path} has no tuples. {PICKLE_LAYOUT}")
    columns = {
        role: pa.chunked_array([[replace_surrogates(str(row[place])) for row in rows]], pa.string())
        for place, role in enumerate(ROLES)
    }
    return Table(str(path), columns, {role: role for role in ROLES}, np.array(numbers), "review")


def _parse_review(review: Any) -> list[tuple] | None:
    """Return the tuples of one unpickled review, or None if it has another layout."""
    match review:
        case {"user": str() | int() as user, "item": str() | int() as item}:
            found = review.get("sentence") or []
        case _:
            return None
    rows = []
    for mention in found if isinstance(found, list | tuple) else [None]:
        match mention:
            case (str() as aspect, str() as opinion, _, int() | float() | str() as sentiment):
                rows.append((user, item, aspect, opinion, sentiment))
            case _:
                return None
    return rows
