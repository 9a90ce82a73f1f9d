"""Reading one user's later events with the columns, scales and options of a model's log."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from siftrec.common.errors import NoRowsError, SiftrecError
from siftrec.data import roles
from siftrec.data.logs.events import build_conditions, build_events
from siftrec.data.logs.feedback import Feedback
from siftrec.data.logs.scales import Scale
from siftrec.data.options import DataOptions
from siftrec.data.tables.columns import Column, locate, normalise
from siftrec.data.tables.reading import open_sheet, select_columns, tidy_rows
from siftrec.data.tables.table import Table, concatenate

SIGNALS = roles.SIGNAL.usual[:-1]  # The last group names event types.
USUAL = {c.role: c.usual for c in (roles.USER, roles.ITEM, roles.TIME, roles.EVENT)} | {
    "signal": SIGNALS
}
UNRECORDED = {
    "options": {"negative": "none"},
    "columns": {role: role for role in ("user", "item", "signal", "time")},
    "scales": {"signal": {}},
    "types": [],
}
"""A model file of format 1 does not say how its log was read."""


def read_history(source: Any, reading: str, changes: dict[str, Any]) -> tuple[list, dict[str, Any]]:
    """Each event's item, and its other fields of `Interactions`. Only the items are required."""
    known: Any = json.loads(reading) if reading else UNRECORDED
    # Naming the columns turns off the tests of what they hold, which need many rows.
    named = {f"{role}_col": role for role in ("signal", "time", "event")}
    options = DataOptions.parse(known["options"] | named | changes)
    try:
        table = _read(source, known["columns"], options)
    except NoRowsError:  # A visitor may have no events yet.
        return [], {}
    if "user" in table.columns and (count := len(table.distinct("user")[0])) > 1:
        raise SiftrecError(f"A history is one user's, and {table.source} has {count:,} users.")
    one_user = pa.chunked_array([np.zeros(len(table), int)])
    table = replace(
        table, columns=table.columns | {"user": one_user}, names=table.names | {"user": ""}
    )
    clean, negative = (
        test.passes([table])[0] if test else None for test in build_conditions(options, True)
    )
    events = build_events(table, np.zeros(len(table), bool), clean, negative, options, False)
    scales = {role: Scale(**scale) for role, scale in known["scales"].items()}
    columns = Feedback(options, scales, tuple(known["types"])).columns(events, [])
    times = None if events.times is None else np.nan_to_num(events.times)  # A gap is the oldest.
    return events.items.values.take(events.items.codes).to_pylist(), columns | {"times": times}


def _read(source: Any, names: dict[str, str], options: DataOptions) -> Table:
    names = {role: name for role, name in names.items() if role != "text"}
    wanted = [Column(role, (normalise(name), *USUAL.get(role, ()))) for role, name in names.items()]
    item = replace(
        roles.ITEM, usual=(normalise(names["item"]), *USUAL["item"]), chosen=options.item_col
    )
    wanted = [item, *(column for column in wanted if column.role != "item")]
    with open_sheet(source, wanted, options) as sheet:
        if sheet.header is None and all(map(str.isdecimal, names.values())) and sheet.sample[1:]:
            places = {role: int(n) - 1 for role, n in names.items() if int(n) <= len(sheet.sample)}
        else:
            places = locate(sheet, wanted if sheet.header else [item])
        table = tidy_rows(concatenate(select_columns(sheet, places), sheet.source), wanted)
    if (is_empty := table.is_empty("item")).all():
        raise NoRowsError(table.source)
    return table.without(is_empty, "with no item")
