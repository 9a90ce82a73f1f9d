"""The log as it happened: for each event a user, an item, and any time, type, value and review."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from siftrec.data import roles
from siftrec.data.interactions import Mask, Stance
from siftrec.data.logs.condition import Condition, condition_role
from siftrec.data.logs.joining import read_log
from siftrec.data.logs.placeholders import drop_non_events
from siftrec.data.logs.values import EventTypes, read_values
from siftrec.data.numbering import EncodedIds
from siftrec.data.options import DataOptions
from siftrec.data.tables.cells import holds_numbers, parse_ids
from siftrec.data.tables.columns import Column, normalise
from siftrec.data.tables.table import Table
from siftrec.data.wording import counted, listed, quoted


class NegativeEvents(NamedTuple):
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
    """Events in the source's order and with its ids, including repeats and negative events."""

    users: EncodedIds
    items: EncodedIds
    is_anonymous: Mask
    times: np.ndarray | None
    date_order: str | None
    types: EventTypes | None
    values: dict[str, np.ndarray]
    """The `signal` column, and a `rating` column that is not the signal, where they exist."""
    marks: dict[str, NegativeEvents]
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


def build_conditions(options: DataOptions, is_known_good: bool = False) -> list[Condition | None]:
    """Return the conditions of `--clean` and `--negative`, or None for one that is not given."""
    negative = None if options.negative in ("auto", "none") else options.negative
    return [
        None if text is None else Condition(option, text, options.decimal, is_known_good)
        for option, text in (("--clean", options.clean), ("--negative", negative))
    ]


def read_events(parts: Sequence[Sequence[Any]], options: DataOptions) -> list[Events]:
    """Read each part's events. Conditions see all parts at once, as one may lack a column."""
    clean, negative = build_conditions(options)
    tests = [test for test in (clean, negative) if test]
    read = (
        read_log(p, _wanted_columns(options, tests, n > 0), options) for n, p in enumerate(parts)
    )
    tables, anonymous = zip(*(drop_non_events(table, options) for table in read), strict=True)
    cleans, negatives = (t.passes(tables) if t else [None] * len(tables) for t in (clean, negative))
    if clean:
        tables = tuple(
            t.with_notes(_clean_note(m, clean)) for t, m in zip(tables, cleans, strict=True)
        )
    return [
        build_events(*columns, options, is_whole_log=len(tables) == 1)
        for columns in zip(tables, anonymous, cleans, negatives, strict=True)
    ]


def _wanted_columns(
    options: DataOptions, tests: list[Condition], is_held_out: bool
) -> list[Column]:
    named: dict[str, str] = {}
    for test in tests:
        named |= {
            n: test.option for n in test.columns if normalise(n) != "signal" and n not in named
        }
    signal = roles.choose_column(roles.SIGNAL, options.signal_col)
    for name, option in named.items():
        is_usual = roles.SIGNAL.knows(name) and not roles.EVENT.knows(name)
        if is_usual and option == "--clean" and not (options.signal_col or signal.chosen):
            signal = replace(signal, chosen=name, option=option)
    # Only the training part must have the column that --text-col names.
    text = replace(roles.TEXT, is_spare=is_held_out or not options.text_col)
    return [
        roles.choose_column(roles.USER, options.user_col),
        roles.choose_column(roles.ITEM, options.item_col),
        signal,
        roles.choose_column(roles.TIME, options.time_col),
        roles.choose_column(
            replace(roles.EVENT, is_spare=not options.event_col), options.event_col
        ),
        *([roles.RATING] if signal.usual else []),
        *roles.MARKS,
        *(
            Column(condition_role(name), chosen=name, option=option)
            for name, option in named.items()
        ),
        roles.choose_column(text, options.text_col),
    ]


def _clean_note(mask: Mask | None, clean: Condition) -> str:
    if mask is None:
        return "There is no column for --clean to test, so no row is marked as noisy."
    return f"{mask.sum():,} of {counted(len(mask), 'row')} pass {quoted(clean.text)}."


def build_events(
    table: Table,
    is_anonymous: Mask,
    clean: Mask | None,
    negative: Mask | None,
    options: DataOptions,
    is_whole_log: bool,
) -> Events:
    notes: list[str] = []
    table = _use_signal_as_type(table, options)
    found = read_values(table, options, notes, is_whole_log)
    date_order = found.pop("date_order", options.date_order)
    if found["text"] is None and "text" in table.columns:
        notes.append(f"There is no review text in {table.label('text')}. Check --text-col.")
    used = ["user", "item", *(role for role in found if found[role] is not None)]
    columns = ", ".join(f"{role} from {table.label(role)}" for role in used)
    sources = {role: n for role, n in table.names.items() if role in used or role not in found}
    if unused := [n for n in (*table.unused, *table.names.values()) if n not in sources.values()]:
        notes.insert(0, f"Unused columns: {listed(dict.fromkeys(unused))}.")
    return Events(
        users=_encode_ids(table, "user"),
        items=_encode_ids(table, "item"),
        is_anonymous=is_anonymous,
        times=found["time"],
        date_order=date_order,
        types=found["event"],
        values={role: found[role] for role in ("signal", "rating") if role in used},
        marks={role: _find_marked(table, role) for role in MARKS if role in table.columns},
        clean=clean,
        negative=negative,
        texts=found["text"],
        names={role: name if table.has_header else role for role, name in table.names.items()},
        sources=sources,
        notes=(f"Read {counted(len(table), 'row')}: {columns}.", *table.notes, *notes),
    )


def _find_marked(table: Table, role: str) -> NegativeEvents:
    cells, comparison, stance = MARKS[role]
    distinct, codes = table.distinct(role)
    is_marked = distinct.matching(role, cells)
    if not holds_numbers(table, role):
        words = {word.lower() for word in distinct.text(role).filter(is_marked).to_pylist()}
        comparison = f"in ({', '.join(sorted(words))})"
    return NegativeEvents(role, f"{table.names[role]} {comparison}", is_marked[codes], stance)


def _encode_ids(table: Table, role: str) -> EncodedIds:
    distinct, codes = table.distinct(role)
    return EncodedIds(parse_ids(distinct, role), codes)


def _use_signal_as_type(table: Table, options: DataOptions) -> Table:
    """Use the signal column as the event type if it holds words or event codes. It replaces
    another column of types only if `--signal-col` named it."""
    if (name := table.names.get("signal")) is None or options.event_col:
        return table
    other, are_words = table.names.get("event"), not holds_numbers(table, "signal")
    if not (are_words and options.signal_col if other else are_words or roles.EVENT.knows(name)):
        return table
    columns = table.columns | {"event": table.columns["signal"]}
    unused = (*table.unused, other) if other else table.unused
    return replace(table, columns=columns, names=table.names | {"event": name}, unused=unused)
