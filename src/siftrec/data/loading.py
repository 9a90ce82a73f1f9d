"""Load a `Split` from any source: read the events, divide them, and merge each part's repeats."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from siftrec.common.errors import SiftrecError
from siftrec.data.aspects.attaching import with_aspects
from siftrec.data.aspects.reading import is_cornac
from siftrec.data.catalogue import fetch_aspects
from siftrec.data.dividing import TRAIN, Division, divide
from siftrec.data.interactions import Interactions
from siftrec.data.logs.events import Events, read_events
from siftrec.data.logs.feedback import Feedback
from siftrec.data.logs.sources import Source, open_source
from siftrec.data.numbering import Ids, renumber
from siftrec.data.options import DataOptions
from siftrec.data.periods import NumberedEvents
from siftrec.data.rolling import WHERE_NEEDED, Preference, Rolling
from siftrec.data.sorting import order_of_events
from siftrec.data.split import Split
from siftrec.data.wording import counted


def load(
    data: Any,
    options: DataOptions | None = None,
    preference: Preference = WHERE_NEEDED,
) -> Split:
    """Read and split anything that `sources.open_source` accepts."""
    options = options or DataOptions()
    with open_source(data, options.query) as source:
        if "log" not in source.parts:
            _refuse_to_split_again(source.name, options)
        split = _split(source, options, preference)
    _check(split)
    aspects = options.aspects
    aspects = fetch_aspects(source.name) if source.is_published and aspects is None else aspects
    is_off = aspects is None or (isinstance(aspects, str) and aspects == "none")
    return split if is_off else with_aspects(split, aspects)


def _refuse_to_split_again(name: str, options: DataOptions) -> None:
    given = {"split": options.split, "split-at": options.split_at, "horizon": options.horizon}
    for option, value in (given | {"min-interactions": options.min_interactions > 1}).items():
        if value:
            raise SiftrecError(
                f"{name} is a ready-made split, which --{option} would undo. Leave it out."
            )


def _read(source: Source, options: DataOptions) -> list[Events]:
    try:
        return read_events(list(source.parts.values()), options)
    except SiftrecError as error:
        if [*map(Path.is_file, source.files)] != [True] or not is_cornac(source.files[0]):
            raise
        raise SiftrecError(
            f"{source.files[0]} looks like aspect tuples. Give it to --aspects, and the ratings "
            f"as DATA. As a log it fails: {error}"
        ) from None
    finally:
        pa.default_memory_pool().release_unused()  # Or Arrow keeps the cells' memory from NumPy.


def _split(source: Source, options: DataOptions, preference: Preference) -> Split:
    """Each stage frees the arrays of the one before, which for a large log are gigabytes."""
    is_log, events = "log" in source.parts, _read(source, options)
    files, users, items = _number_events(events)
    if options.min_interactions > 1:
        files[0].drop_rare(options.min_interactions)
    division = None
    if "valid" not in source.parts:
        division = _divide(files[0], users, items, options, preference, is_log)
    training = files[0].order[division.parts == TRAIN] if division else files[0].order
    feedback = Feedback.of(events, training, options)
    negative, reading = _add_feedback(files, events, feedback), feedback.to_json(events[0])
    del events, training
    parts, revisits = files[0].into_parts(division) if division else ([], [])
    by_cutoff = files[0].after_cutoffs(division) if division else ()
    if not is_log:  # The published protocol counts each repeat of a test pair.
        first = 1 if division else 0
        parts[2:] = [file.as_one_part(keeps_repeats=file is files[-1]) for file in files[first:]]
    labels = [""] if is_log else [f"{own[0].path.name}: " for own in source.parts.values()]
    notes = [label + note for label, file in zip(labels, files, strict=True) for note in file.notes]
    del files
    user_ids, item_ids = renumber(parts, revisits, users, items, *by_cutoff)
    train, valid, test = parts
    timeline = division.timeline if division else None
    return Split(
        source.name,
        train,
        valid,
        test if is_log else _sort_repeats(test),
        user_ids,
        item_ids,
        strategy=division.strategy if division and is_log else "ready-made",
        notes=tuple(notes),
        files=source.files,
        revisits=tuple(revisits),
        repeats=options.repeats,
        negative=negative,
        drops_negatives=options.names_negatives,
        access=source.access,
        reading=reading,
        is_random=bool(division and division.strategy == "random"),
        rolling=timeline and Rolling(timeline, *map(tuple, by_cutoff)),
    )


def _number_events(parts: list[Events]) -> tuple[list[NumberedEvents], Ids, Ids]:
    users, user_columns = Ids.of([events.users for events in parts])
    items, item_columns = Ids.of([events.items for events in parts])
    files = []
    for events, *ids in zip(parts, user_columns, item_columns, strict=True):
        rows = Interactions(ids[0], ids[1], len(users.values), len(items.values))
        rows = replace(rows, times=events.times, texts=events.texts)
        order = order_of_events(rows, ~events.is_anonymous)
        files.append(NumberedEvents(rows, order, events.is_anonymous, list(events.notes)))
    return files, users, items


def _divide(
    file: NumberedEvents,
    users: Ids,
    items: Ids,
    options: DataOptions,
    preference: Preference,
    has_test: bool,
) -> Division:
    division = divide(file.rows.take(file.order), users, items, options, preference, has_test)
    if not has_test:
        file.notes.append("Held out a tenth of each user's rows for validation, which has no file.")
    if division.copies:
        file.notes.append(
            f"Found {counted(division.copies, 'copied review')}, which the same user also gave to "
            "another item. No copy is a target in a later part than the first."
        )
    return division


def _add_feedback(files: list[NumberedEvents], parts: list[Events], feedback: Feedback) -> str:
    """Add the feedback columns to each file, and return the condition that negative events meet."""
    for file, events in zip(files, parts, strict=True):
        file.rows = replace(file.rows, **feedback.columns(events, file.notes))
    if not feedback.reasons:
        for file in files:
            file.rows = replace(file.rows, stances=None)
    return " or ".join(feedback.reasons)


def _sort_repeats(rows: Interactions) -> Interactions:
    """Sort a pair's rows by their values, clean first, so that the file's order does not matter."""
    noisy = None if rows.clean is None else ~rows.clean
    texts = None if rows.texts is None else np.unique(rows.texts, return_inverse=True)[1]
    keys = [column for column in (texts, rows.times, rows.signal, noisy) if column is not None]
    return rows.take(np.lexsort([*keys, rows.pairs]))


def _check(split: Split) -> None:
    if not len(split.train):
        raise SiftrecError(f"The training part of {split.name} is empty. Check --split-at.")
    if split.train.user_counts.max() < 2 and not (len(split.valid) or len(split.test)):
        raise SiftrecError(
            f"No user of {split.name} has two different items, so there is nothing to learn. "
            "Testing needs users with three or more different items. Check --user-col and "
            "--item-col."
        )
    if split.strategy == "ready-made":
        split.check_testable()
    if len(split.test) and split.test.clean is not None and not split.test.clean.any():
        raise SiftrecError(
            f"The test part of {split.name} is empty: none of its {len(split.test):,} rows passes "
            "--clean. Loosen the condition."
        )
