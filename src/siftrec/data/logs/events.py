"""The log as it happened: for each event a user, an item, and any time, type, value and review."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from siftrec.data import roles
from siftrec.data.interactions import Mask, Stance
from siftrec.data.logs.condition import Condition, tested
from siftrec.data.logs.joining import read_log
from siftrec.data.logs.placeholders import with_ids
from siftrec.data.logs.values import Types, read_values
from siftrec.data.numbering import Coded
from siftrec.data.options import DataOptions
from siftrec.data.tables.cells import holds_numbers, id_cells
from siftrec.data.tables.columns import Column, plain
from siftrec.data.tables.table import Table
from siftrec.data.wording import counted, listed, quoted


class Finding(NamedTuple):
    """The events that one column makes negative."""

    role: str
    condition: str
    events: Mask
    stance: Stance


# The cells that make an event negative, and the comparison that finds them among numbers.
MARKS = {
    "quantity": (r"[-−]\d.*|\(\d.*\)", "< 0", Stance.REJECTED),
    "clicked": (r"(0|-1)(\.0*)?|false|f|no|n", "<= 0", Stance.IGNORED),
    "rejected": (r"1(\.0*)?|true|t|yes|y|r|returned|refunded", "== 1", Stance.REJECTED),
}


@dataclass(frozen=True, eq=False)
class Events:
    """In the source's order, with repeats and negative events, under the source's ids."""

    users: Coded
    items: Coded
    is_anonymous: Mask
    times: np.ndarray | None
    types: Types | None
    values: dict[str, np.ndarray]
    """Any `signal`, and any `rating` that is not the signal."""
    marks: dict[str, Finding]
    """By role, the events that a column such as the quantity marks as negative."""
    clean: Mask | None
    negative: Mask | None
    """The events that a condition given to `--negative` names."""
    texts: np.ndarray | None
    names: dict[str, str]
    """Each role's column, as a condition would name it."""
    sources: dict[str, str]
    """The name of each column that was used, or without a header its number, by role."""
    notes: tuple[str, ...]


def conditions_of(options: DataOptions, is_known_good: bool = False) -> list[Condition | None]:
    """Those of `--clean` and of `--negative`."""
    negative = None if options.negative in ("auto", "none") else options.negative
    return [
        None if text is None else Condition(option, text, options.decimal, is_known_good)
        for option, text in (("--clean", options.clean), ("--negative", negative))
    ]


def read_events(parts: Sequence[Sequence[Any]], options: DataOptions) -> list[Events]:
    """The events of each part. Conditions are judged on all together, as one may lack a column."""
    clean, negative = conditions_of(options)
    tests = [test for test in (clean, negative) if test]
    read = (read_log(p, _wanted(options, tests, n > 0), options) for n, p in enumerate(parts))
    tables, anonymous = zip(*(with_ids(table, options) for table in read), strict=True)
    cleans, negatives = (t.passes(tables) if t else [None] * len(tables) for t in (clean, negative))
    if clean:
        tables = tuple(t.noting(_clean_note(m, clean)) for t, m in zip(tables, cleans, strict=True))
    return [
        events_of(*columns, options, is_whole_log=len(tables) == 1)
        for columns in zip(tables, anonymous, cleans, negatives, strict=True)
    ]


def _wanted(options: DataOptions, tests: list[Condition], is_held_out: bool) -> list[Column]:
    named: dict[str, str] = {}
    for test in tests:
        named |= {n: test.option for n in test.columns if plain(n) != "signal" and n not in named}
    signal = roles.chosen(roles.SIGNAL, options.signal_col)
    for name, option in named.items():
        is_usual = roles.SIGNAL.knows(name) and not roles.EVENT.knows(name)
        if is_usual and option == "--clean" and not (options.signal_col or signal.chosen):
            signal = replace(signal, chosen=name, option=option)
    # Only the training part must have the column that --text-col names.
    text = replace(roles.TEXT, is_spare=is_held_out or not options.text_col)
    return [
        roles.chosen(roles.USER, options.user_col),
        roles.chosen(roles.ITEM, options.item_col),
        signal,
        roles.chosen(roles.TIME, options.time_col),
        roles.chosen(replace(roles.EVENT, is_spare=not options.event_col), options.event_col),
        *([roles.RATING] if signal.usual else []),
        *roles.MARKS,
        *(Column(tested(name), chosen=name, option=option) for name, option in named.items()),
        roles.chosen(text, options.text_col),
    ]


def _clean_note(mask: Mask | None, clean: Condition) -> str:
    if mask is None:
        return "There is no column for --clean to test, so no row is marked as noisy."
    return f"{mask.sum():,} of {counted(len(mask), 'row')} pass {quoted(clean.text)}."


def events_of(
    table: Table,
    is_anonymous: Mask,
    clean: Mask | None,
    negative: Mask | None,
    options: DataOptions,
    is_whole_log: bool,
) -> Events:
    notes: list[str] = []
    table = _with_type(table, options)
    found = read_values(table, options, notes, is_whole_log)
    if found["text"] is None and "text" in table.columns:
        notes.append(f"There is no review text in {table.label('text')}. Check --text-col.")
    used = ["user", "item", *(role for role in found if found[role] is not None)]
    columns = ", ".join(f"{role} from {table.label(role)}" for role in used)
    sources = {role: n for role, n in table.names.items() if role in used or role not in found}
    if unused := [n for n in (*table.unused, *table.names.values()) if n not in sources.values()]:
        notes.insert(0, f"Unused columns: {listed(dict.fromkeys(unused))}.")
    return Events(
        users=_ids(table, "user"),
        items=_ids(table, "item"),
        is_anonymous=is_anonymous,
        times=found["time"],
        types=found["event"],
        values={role: found[role] for role in ("signal", "rating") if role in used},
        marks={role: _marked(table, role) for role in MARKS if role in table.columns},
        clean=clean,
        negative=negative,
        texts=found["text"],
        names={role: name if table.has_header else role for role, name in table.names.items()},
        sources=sources,
        notes=(f"Read {counted(len(table), 'row')}: {columns}.", *table.notes, *notes),
    )


def _marked(table: Table, role: str) -> Finding:
    cells, comparison, stance = MARKS[role]
    distinct, places = table.distinct(role)
    is_marked = distinct.matching(role, cells)
    if not holds_numbers(table, role):
        words = {word.lower() for word in distinct.text(role).filter(is_marked).to_pylist()}
        comparison = f"in ({', '.join(sorted(words))})"
    return Finding(role, f"{table.names[role]} {comparison}", is_marked[places], stance)


def _ids(table: Table, role: str) -> Coded:
    distinct, places = table.distinct(role)
    return Coded(id_cells(distinct, role), places)


def _with_type(table: Table, options: DataOptions) -> Table:
    """A signal of words, or of the events' codes, is their type. Words that were asked for
    replace a column that was not."""
    if (name := table.names.get("signal")) is None or options.event_col:
        return table
    other, are_words = table.names.get("event"), not holds_numbers(table, "signal")
    if not (are_words and options.signal_col if other else are_words or roles.EVENT.knows(name)):
        return table
    columns = table.columns | {"event": table.columns["signal"]}
    unused = (*table.unused, other) if other else table.unused
    return replace(table, columns=columns, names=table.names | {"event": name}, unused=unused)
