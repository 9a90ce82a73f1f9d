"""Cornac's `sentiment.txt`, a review a line: `u17,b42,handle:sturdy:1,lid:loose:-1`."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.common.errors import SiftrecError
from siftrec.common.text import PADDING
from siftrec.data.aspects.columns import ROLES
from siftrec.data.tables.table import Table, gathered
from siftrec.data.tables.text import blocks, numbered, unpacked
from siftrec.data.wording import quoted

# An opinion that is not a number tells a tuple from a time of day.
REVIEW = re.compile(rb"^[^,\n]+,[^,\n]+,[^,:\n]+:(?!\d+:)[^,\n]*: *[-+]?[\d.]+ *(,|$)", re.M)
HEAD = 10_000


def is_cornac(path: Path) -> bool:
    with unpacked(path) as file:
        head = file.read(HEAD).replace(b"\r", b"\n")
    # The packed bytes of Parquet or a workbook could match by chance.
    return b"\0" not in head and REVIEW.search(head) is not None


def read_cornac(path: Path) -> Table:
    with unpacked(path) as file:
        text = numbered(blocks(file, path, "utf-8"))
        return gathered((_tuples(reviews, n, path) for n, reviews in text), str(path))


def _tuples(reviews: list[str], first_line: int, path: Path) -> Table:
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
