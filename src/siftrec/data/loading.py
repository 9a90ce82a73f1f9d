"""From any source to a `Split`: read the events, divide them, and then merge each part's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from siftrec.common.errors import SiftrecError
from siftrec.data.aspects.attaching import with_aspects
from siftrec.data.aspects.cornac import is_cornac
from siftrec.data.catalogue import fetch_aspects
from siftrec.data.dividing import TEST, TRAIN, VALID, Division, divide, period_of
from siftrec.data.events import Events, read_events
from siftrec.data.feedback import Feedback
from siftrec.data.interactions import Indices, Interactions, Visits
from siftrec.data.numbering import Ids, renumbered
from siftrec.data.options import DataOptions
from siftrec.data.sorting import order_of_events
from siftrec.data.sources import Source, located
from siftrec.data.split import Split
from siftrec.data.wording import counted


def load(data: Any, options: DataOptions | None = None) -> Split:
    """Read and split anything that `sources.located` finds."""
    options = options or DataOptions()
    with located(data, options.query) as source:
        if "log" not in source.parts:
            _refuse_to_split_again(source.name, options)
        split = _Loader(source, options).split()
    aspects = options.aspects
    aspects = fetch_aspects(source.name) if source.is_published and aspects is None else aspects
    is_off = aspects is None or (isinstance(aspects, str) and aspects == "none")
    return split if is_off else with_aspects(split, aspects)


def _refuse_to_split_again(name: str, options: DataOptions) -> None:
    given = {"split": options.split, "split-at": options.split_at}
    for option, value in (given | {"min-interactions": options.min_interactions > 1}).items():
        if value:
            raise SiftrecError(
                f"{name} is a ready-made split, which --{option} would undo. Leave it out."
            )


def _read(source: Source, options: DataOptions) -> list[Events]:
    try:
        return read_events(list(source.parts.values()), options)
    except SiftrecError as error:
        if not (
            len(source.files) == 1 and source.files[0].is_file() and is_cornac(source.files[0])
        ):
            raise
        raise SiftrecError(
            f"{source.files[0]} looks like aspect tuples. Give it to --aspects, and the ratings "
            f"as DATA. As a log it fails: {error}"
        ) from None
    finally:
        pa.default_memory_pool().release_unused()  # Or Arrow keeps the cells' memory from NumPy.


class _Loader:
    """It owns the events, so that their memory is freed as soon as they have been merged."""

    def __init__(self, source: Source, options: DataOptions) -> None:
        self.source, self.options = source, options
        self.events = _read(source, options)
        self.notes = [list(events.notes) for events in self.events]
        self.users, users = Ids.of([events.users for events in self.events])
        self.items, items = Ids.of([events.items for events in self.events])
        size = len(self.users.values), len(self.items.values)
        self.rows = [
            Interactions(own_users, own_items, *size, times=events.times, texts=events.texts)
            for own_users, own_items, events in zip(users, items, self.events, strict=True)
        ]
        self.orders = [
            order_of_events(rows, ~events.is_anonymous)
            for rows, events in zip(self.rows, self.events, strict=True)
        ]

    def split(self) -> Split:
        options, is_log = self.options, "log" in self.source.parts
        self.orders[0] = _with_enough(self.rows[0], self.orders[0], options, self.notes[0])
        division = None if "valid" in self.source.parts else self._divided(is_log)
        training = self.orders[0][division.parts == TRAIN] if division else self.orders[0]
        feedback = Feedback.of(self.events, training, options)
        del training
        for n, events in enumerate(self.events):
            columns = feedback.columns(events, self.notes[n])
            self.rows[n] = replace(self.rows[n], clean=events.clean, **columns)
        anonymous = [r.take(e.is_anonymous) for r, e in zip(self.rows, self.events, strict=True)]
        del self.events, events, columns
        if not feedback.reasons:
            self.rows = [replace(rows, stances=None) for rows in self.rows]
        parts, revisits = self._merged(division, anonymous)
        del self.rows, self.orders
        user_ids, item_ids = renumbered(parts, revisits, self.users, self.items)
        names = [files[0].path.name for files in self.source.parts.values()] if not is_log else []
        notes = [f"{name}: {n}" for name, own in zip(names, self.notes, strict=False) for n in own]
        split = Split(
            self.source.name,
            *parts,
            user_ids=user_ids,
            item_ids=item_ids,
            strategy=division.strategy if division and is_log else "ready-made",
            notes=tuple(notes or self.notes[0]),
            files=self.source.files,
            access=self.source.access,
            revisits=tuple(revisits),
            repeats=options.repeats,
            negative=" or ".join(feedback.reasons),
            drops_negatives=bool(options.negative)
            or min((options.weights or {"": 1}).values()) <= 0,
        )
        _check(split)
        return split if is_log else replace(split, test=_repeats_in_order(split.test))

    def _divided(self, is_log: bool) -> Division:
        events = self.rows[0].take(self.orders[0])
        division = divide(events, self.users, self.items, self.options, has_test=is_log)
        if not is_log:
            self.notes[0].append(
                "Held out a tenth of each user's rows for validation, which has no file."
            )
        if division.copies:
            self.notes[0].append(
                f"Found {counted(division.copies, 'copied review')}, which the same user also "
                "gave to another item. No copy is a target in a later part than the first."
            )
        return division

    def _merged(
        self, division: Division | None, anonymous: list[Interactions]
    ) -> tuple[list[Interactions], list[Interactions]]:
        """The three parts, and the revisits of validation and of test."""
        parts, revisits = [], []
        earliest = min((np.nanmin(r.times) for r in self.rows if r.times is not None), default=0)
        for n, (rows, order) in enumerate(zip(self.rows, self.orders, strict=True)):
            if division and not n:
                last = TEST if len(self.rows) == 1 else VALID
                labels = np.where(division.is_revisit, -division.parts, division.parts)
                own = [rows.take(order[labels == part]).distinct() for part in range(last + 1)]
                revisits = [rows.take(order[labels == -part]).distinct() for part in (VALID, TEST)]
                visits = _visits(anonymous[n], division.starts)
            else:
                # The published protocol counts each repeat of a test pair.
                own = [rows.take(order) if n == len(self.rows) - 1 else rows.take(order).distinct()]
                visits = _visits(anonymous[n], np.full(2, np.inf))
            self.notes[n] += _merging_notes(len(order), own, revisits if not n else [])
            parts += [replace(part, anonymous=v) for part, v in zip(own, visits, strict=False)]
        return [_dated(part, earliest) for part in parts], [_dated(r, earliest) for r in revisits]


def _visits(anonymous: Interactions, starts: np.ndarray) -> Iterator[Visits | None]:
    """The anonymous events of each period."""
    events = anonymous.positives()
    if not len(events):
        yield from [None] * 3
        return
    events = events.take(
        np.lexsort([events.items, *([] if events.times is None else [events.times])])
    )
    periods = np.zeros(len(events)) if events.times is None else period_of(events.times, *starts)
    for some in (events.take(periods == part) for part in (TRAIN, VALID, TEST)):
        yield Visits(some.items, some.times)


def _merging_notes(
    events: int, parts: list[Interactions], revisits: list[Interactions]
) -> Iterator[str]:
    later = sum(int(rows.event_counts.sum()) for rows in revisits)
    if merged := events - later - sum(map(len, parts)):
        yield (
            f"Merged {counted(merged, 'repeated row')} within a part. Each pair keeps its count, "
            "its first and last time, and its latest rating or strongest signal."
        )
    if later:
        yield (
            f"Set aside {counted(later, 'later row')} for pairs of an earlier part. They are not "
            "targets, and only the final model of `fit` learns from all of them."
        )


def _dated(rows: Interactions, earliest: float) -> Interactions:
    """A pair with no time counts as the oldest."""
    if rows.times is None or not np.isnan(rows.times).any():
        return rows
    last = None if rows.last_times is None else np.nan_to_num(rows.last_times, nan=earliest)
    return replace(rows, times=np.nan_to_num(rows.times, nan=earliest), last_times=last)


def _with_enough(
    rows: Interactions, order: Indices, options: DataOptions, notes: list[str]
) -> Indices:
    """The events of users and items that have `--min-interactions` pairs."""
    if (least := options.min_interactions) <= 1:
        return order
    events = rows.only_pairs().take(order)
    pairs = events.take(~events.repeats())
    before = len(pairs)
    while (
        counts := np.minimum(pairs.user_counts[pairs.users], pairs.item_counts[pairs.items])
    ).min(initial=least) < least:
        pairs = pairs.take(counts >= least)
    if not len(pairs):
        raise SiftrecError(f"--min-interactions {least} leaves no rows. Lower it.")
    if dropped := before - len(pairs):
        notes.append(f"Dropped {counted(dropped, 'pair')} of users or items with under {least}.")
    return order[(pairs.user_counts[events.users] > 0) & (pairs.item_counts[events.items] > 0)]


def _repeats_in_order(rows: Interactions) -> Interactions:
    """A pair's rows by their values, clean first, so that the file's order leaves no trace."""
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
