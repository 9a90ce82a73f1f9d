"""From any source to a `Split`."""

import os
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from siftrec.common.errors import SiftrecError
from siftrec.data.aspects.attaching import with_aspects
from siftrec.data.aspects.cornac import is_cornac
from siftrec.data.catalogue import DATASETS, fetch, fetch_aspects
from siftrec.data.folders import part_files
from siftrec.data.interactions import Interactions
from siftrec.data.log import Log, read_logs
from siftrec.data.numbering import Ids, renumbered
from siftrec.data.options import DataOptions
from siftrec.data.sorting import by_pair
from siftrec.data.split import Split
from siftrec.data.strategies import carve_validation, divide, draw_lots
from siftrec.data.wording import counted

PART_NAMES = ("training", "validation", "test")


def load(source: Any, options: DataOptions | None = None) -> Split:
    """Read a file, a ready-made split's folder, a catalogue name, a frame or a sparse matrix."""
    options = options or DataOptions()
    aspects = options.aspects
    if isinstance(source, str | os.PathLike):
        name, path, is_published = _located(source)
        aspects = fetch_aspects(name) if is_published and aspects is None else aspects
        split = _from_path(path, name, options)
    else:
        split = _split_log(source, "data", (), options)
    is_off = aspects is None or (isinstance(aspects, str) and aspects == "none")
    return split if is_off else with_aspects(split, aspects)


def _located(source: str | os.PathLike) -> tuple[str, Path, bool]:
    """The data's name, its file or folder, and whether it is from the catalogue."""
    path = Path(source).expanduser()
    if os.path.exists(path) and source != "":  # noqa: PTH110 - `Path.exists` raises on a long name.
        return _name(path), path, False
    if str(source) in DATASETS:
        return str(source), fetch(str(source)), True
    nearest = get_close_matches(str(source), DATASETS, n=1, cutoff=0.7)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else "`siftrec list` names the data sets."
    raise SiftrecError(f"No such file, folder or data set: {source}. {hint}")


def _from_path(path: Path, name: str, options: DataOptions) -> Split:
    if path.is_dir():
        return _ready_made(part_files(path), name, options)
    try:
        return _split_log(path, name, (path,), options)
    except SiftrecError as error:
        if not (path.is_file() and is_cornac(path)):
            raise
        raise SiftrecError(
            f"{path} looks like aspect tuples. Give it to --aspects, and the ratings as DATA. "
            f"As a log it fails: {error}"
        ) from None


def _name(path: Path) -> str:
    if path.is_dir():
        return path.resolve().name
    return Path(path.stem).stem if path.suffix.lower() in (".gz", ".zip") else path.stem


def _split_log(source: Any, name: str, files: tuple[Path, ...], options: DataOptions) -> Split:
    (rows,), users, items, (notes,) = _numbered(read_logs([source], options))
    pa.default_memory_pool().release_unused()  # Or Arrow keeps the cells' memory from NumPy.
    rows = _with_enough(_without_repeats(rows, notes), options.min_interactions, notes)
    lots = draw_lots(rows, users, items, options.split_seed)
    parts, strategy = divide(rows, lots, options.split)
    del rows, lots
    return _split(name, parts, users, items, strategy, notes, files)


def _ready_made(files: dict[str, Path], name: str, options: DataOptions) -> Split:
    if options.split or options.min_interactions > 1:
        option = "--split" if options.split else "--min-interactions"
        raise SiftrecError(
            f"{name} is a ready-made split, which {option} would undo. Leave it out."
        )
    parts, users, items, notes = _numbered(read_logs(list(files.values()), options))
    parts = [*map(_without_repeats, parts[:-1], notes), _dated(parts[-1])]
    if "valid" not in files:
        lots = draw_lots(parts[0], users, items, options.split_seed)
        parts[:1] = carve_validation(parts[0], lots)
        rows = counted(len(parts[1]), "row")
        notes[0].append(f"Moved {rows}, a tenth of each user's, to validation, which has no file.")
    paths = tuple(files.values())
    named = [f"{path.name}: {n}" for path, own in zip(paths, notes, strict=True) for n in own]
    split = _split(name, parts, users, items, "ready-made", named, paths)
    usable = split.under("strict")
    for part, part_name in ((usable.valid, "validation"), (usable.test, "test")):
        if not len(part):
            raise SiftrecError(
                f"The {part_name} part of {name} is empty once the pairs that are also in an "
                "earlier part are dropped. Give each part its own rows."
            )
    return replace(split, test=_repeats_in_order(split.test))


def _numbered(logs: list[Log]) -> tuple[list[Interactions], Ids, Ids, list[list[str]]]:
    """Each log's rows as numbers, not yet in order, and its notes."""
    users, user_columns = Ids.of([log.users for log in logs])
    items, item_columns = Ids.of([log.items for log in logs])
    size = len(users.values), len(items.values)
    parts = [
        Interactions(user, item, *size, log.signal, log.times, log.clean, log.texts)
        for user, item, log in zip(user_columns, item_columns, logs, strict=True)
    ]
    return parts, users, items, [list(log.notes) for log in logs]


def _without_repeats(rows: Interactions, notes: list[str]) -> Interactions:
    pairs = by_pair(rows).distinct()
    if repeats := len(rows) - len(pairs):
        notes.append(
            f"Merged {counted(repeats, 'repeated row')}, leaving {counted(len(pairs), 'pair')}, "
            "each with its earliest time and strongest signal."
        )
    return _dated(pairs)


def _dated(rows: Interactions) -> Interactions:
    """A pair with no time counts as the oldest, so that it is trained on rather than tested."""
    if rows.times is None or not np.isnan(rows.times).any():
        return rows
    return replace(rows, times=np.nan_to_num(rows.times, nan=np.nanmin(rows.times)))


def _with_enough(rows: Interactions, least: int, notes: list[str]) -> Interactions:
    before = len(rows)
    while least > 1:
        counts = np.minimum(rows.user_counts[rows.users], rows.item_counts[rows.items])
        if (counts >= least).all():
            break
        rows = rows.take(counts >= least)
    if not len(rows):
        raise SiftrecError(f"--min-interactions {least} leaves no rows. Lower it.")
    if dropped := before - len(rows):
        notes.append(f"Dropped {counted(dropped, 'pair')} of users or items with under {least}.")
    return rows


def _repeats_in_order(rows: Interactions) -> Interactions:
    """A pair's rows by their values, clean first, so that the file's order leaves no trace."""
    noisy = None if rows.clean is None else ~rows.clean
    texts = None if rows.texts is None else np.unique(rows.texts, return_inverse=True)[1]
    keys = [column for column in (texts, rows.times, rows.signal, noisy) if column is not None]
    return rows.take(np.lexsort([*keys, rows.pairs]))


def _split(
    name: str,
    parts: list[Interactions],
    users: Ids,
    items: Ids,
    strategy: str,
    notes: list[str],
    files: tuple[Path, ...],
) -> Split:
    for part, part_name in zip(parts, PART_NAMES, strict=True):
        if not len(part):
            raise SiftrecError(
                f"The {part_name} part of {name} is empty: rows are held out only from a user with "
                "three or more different items, and none has. Check --user-col and --item-col."
            )
    (train, valid, test), user_ids, item_ids = renumbered(parts, users, items)
    if test.clean is not None and not test.clean.any():
        raise SiftrecError(
            f"The test part of {name} is empty: none of its {len(test):,} rows passes --clean. "
            "Loosen the condition."
        )
    return Split(name, train, valid, test, user_ids, item_ids, strategy, tuple(notes), files)
