"""Reading another system's recommendations."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.data.roles import ITEM, USER
from siftrec.data.tables.cells import parse_ids, parse_numbers
from siftrec.data.tables.columns import Column
from siftrec.data.tables.reading import read_table
from siftrec.data.tables.table import Table
from siftrec.data.wording import counted
from siftrec.evaluation.options import ListFileOptions

RANK = Column("rank", ("rank ranking position pos",), option="--rank-col")
SCORE = Column(
    "score",
    (
        "score scores",
        "prediction predicted pred predictedrating probability relevance est",
        "rating",
    ),
    option="--score-col",
)
FLAGS = re.compile(rf"--({'|'.join(ListFileOptions.model_fields).replace('_', '-')})\b")


def read_lists(source: Any, options: ListFileOptions) -> pd.DataFrame:
    """Each row's `user` and `item`, as text, and its `order` in the user's list, lowest first."""
    try:
        table = _table(source, options)
        order = _order(table, options)
        ids = {role: parse_ids(table, role).cast("string").to_pandas() for role in ("user", "item")}
    except SiftrecError as error:  # The reader's messages name the flags of the data.
        raise SiftrecError(FLAGS.sub(r"--lists-\1", str(error))) from None
    columns = ", ".join(f"{role} from {table.label(role)}" for role in table.columns)
    note(f"Read {counted(len(table), 'recommendation')}: {columns}.")
    for line in table.notes:
        note(line)
    if len(table.columns) == 2:
        note("There is no rank or score column, so each list is in the order of its rows.")
    return pd.DataFrame(ids | {"order": order})


def _table(source: Any, options: ListFileOptions) -> Table:
    ordering = [replace(RANK, chosen=options.rank_col), replace(SCORE, chosen=options.score_col)]
    chosen = [column for column in ordering if column.chosen]
    ids = [replace(USER, chosen=options.user_col), replace(ITEM, chosen=options.item_col)]
    table = read_table(source, ids + (chosen or ordering), options)
    if not (table.has_header or chosen) and "rank" in table.columns:
        raise SiftrecError(
            f"{table.source} has no header, so its column 3 could be a rank or a score. "
            "Give the column's number with --rank-col or --score-col."
        )
    if "rank" in table.columns:
        table = replace(table, columns={r: c for r, c in table.columns.items() if r != "score"})
    return table.without(table.is_empty("user") | table.is_empty("item"), "with no user or no item")


def _order(table: Table, options: ListFileOptions) -> np.ndarray:
    for role, sign in (("rank", 1), ("score", -1)):
        if role in table.columns:
            values = parse_numbers(table, role, options.decimal)
            if np.isnan(values).any():
                raise table.refusal(role, np.isnan(values), f"is no {role}. Give every row one.")
            return sign * values
    return np.arange(len(table))
