"""Attach to each row of a split the aspect tuples of its pair."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftrec.common.errors import SiftrecError
from siftrec.data.aspects.reading import read_tuples
from siftrec.data.interactions import Indices, Interactions
from siftrec.data.mentions import Mention, cells
from siftrec.data.split import Split
from siftrec.data.tables.cells import parse_ids, parse_numbers, remove_formula_guard
from siftrec.data.tables.table import Table
from siftrec.data.wording import counted, quoted


def with_aspects(split: Split, source: Any) -> Split:
    """Add `mentions` from a file or a frame to all three parts of a split."""
    table = read_tuples(source)
    if not len(table):
        raise SiftrecError(f"--aspects: {table.source} has no tuple with a user, item and aspect.")
    users = _look_up_ids(table, "user", split.user_ids)
    items = _look_up_ids(table, "item", split.item_ids)
    pairs = np.where((users < 0) | (items < 0), -1, users << 32 | items)
    parts = split.train, split.valid, split.test
    is_known = np.isin(pairs, np.concatenate([part.pairs for part in parts]))
    if not is_known.any():
        raise _mismatch_error(table, split)
    mentions, kinds = _distinct_mentions(table)
    order = np.lexsort([kinds, pairs])
    train, valid, test = (_attach(part, pairs[order], mentions[kinds[order]]) for part in parts)
    files = (Path(source).expanduser(),) if isinstance(source, str | PathLike) else ()
    name = files[0].name if files else "--aspects"
    aspects = len({mention.aspect for mention in mentions})
    notes = [f"Read {counted(len(table), 'tuple')} on {counted(aspects, 'aspect')}.", *table.notes]
    if unknown := int((~is_known).sum()):
        notes.append(
            f"Left out {counted(unknown, 'tuple')} for pairs that are not in the log, starting at "
            f"{table.locate_row(int(is_known.argmin()))[1]}."
        )
    return replace(
        split,
        train=train,
        valid=valid,
        test=test,
        notes=split.notes + tuple(f"{name}: {note}" for note in notes),
        files=split.files + files,
        has_outside_aspects=True,
    )


def _look_up_ids(table: Table, role: str, ids: np.ndarray) -> Indices:
    """Return each row's index in `ids`, or −1. A spreadsheet's formula guard is ignored."""
    known = pa.array(list(map(str, ids.tolist())), pa.string())
    given = parse_ids(table, role).cast(pa.string())
    codes = pc.index_in(given, known)
    if codes.null_count:
        codes = pc.coalesce(codes, pc.index_in(remove_formula_guard(given), known))
    return pc.fill_null(codes, -1).to_numpy().astype(np.int64)


def _distinct_mentions(table: Table) -> tuple[np.ndarray, Indices]:
    """Return the distinct mentions, sorted, and each row's index among them."""
    sentiments = parse_numbers(table, "sentiment") + 0.0  # Adding 0 turns −0 into 0.
    if (is_bad := ~(np.abs(sentiments) <= 1)).any():
        raise table.refusal("sentiment", is_bad, "is not a sentiment. Give a number from -1 to 1.")
    columns = [_encode_words(table, "aspect"), _encode_words(table, "opinion")]
    columns.append(np.unique(sentiments, return_inverse=True))
    kinds = np.zeros(len(table), np.int64)
    for values, codes in columns:
        _, rows, kinds = np.unique(
            kinds * len(values) + codes, return_index=True, return_inverse=True
        )
    fields = (values[codes[rows]].tolist() for values, codes in columns)
    return cells(map(Mention, *fields)), kinds


def _encode_words(table: Table, role: str) -> tuple[np.ndarray, Indices]:
    """Return a column's distinct lower-case words, sorted, and each row's index among them."""
    if role not in table.columns:
        return cells([""]), np.zeros(len(table), np.int64)
    written, codes = table.distinct(role)
    spellings = remove_formula_guard(written.text(role)).to_pylist()
    plain = cells(" ".join(normalize("NFKC", text).lower().split()) for text in spellings)
    words, ranks = np.unique(plain, return_inverse=True)
    return words, ranks[codes]


def _attach(part: Interactions, pairs: Indices, mentions: np.ndarray) -> Interactions:
    """Give each row its mentions. `pairs` is sorted, and holds the pair of each mention."""
    starts, ends = (np.searchsorted(pairs, part.pairs, side).tolist() for side in ("left", "right"))
    flat = tuple(mentions)
    return replace(part, mentions=cells(flat[a:b] for a, b in zip(starts, ends, strict=True)))


def _mismatch_error(table: Table, split: Split) -> SiftrecError:
    theirs = [quoted(table.text(role)[0].as_py()) for role in ("user", "item")]
    ours = split.user_ids[split.train.users[0]], split.item_ids[split.train.items[0]]
    return SiftrecError(
        f"--aspects: no tuple in {table.source} is for a pair in {split.name}. It has user "
        f"{theirs[0]} with item {theirs[1]}, and the log has {quoted(ours[0])} with "
        f"{quoted(ours[1])}. Give both the same ids."
    )
