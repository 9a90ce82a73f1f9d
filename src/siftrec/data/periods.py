"""Turn the events of one file or log into the rows of each part."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from siftrec.common.errors import SiftrecError
from siftrec.data.dividing import TEST, VALID, Division, period_of
from siftrec.data.interactions import Interactions, Mask, Stance, Visits
from siftrec.data.wording import counted


@dataclass
class NumberedEvents:
    rows: Interactions
    """A row for each event, in the source's order."""
    order: np.ndarray
    """The indices of the kept events that have a user, sorted by user, item and time."""
    is_anonymous: Mask
    notes: list[str]

    def drop_rare(self, least: int) -> None:
        """Drop users and items with fewer pairs than this, until none is left."""
        events = self.rows.only_pairs().take(self.order)
        pairs = events.take(~events.repeats())
        before = len(pairs)
        while len(pairs):
            counts = np.minimum(pairs.user_counts[pairs.users], pairs.item_counts[pairs.items])
            if counts.min() >= least:
                break
            pairs = pairs.take(counts >= least)
        if not len(pairs):
            raise SiftrecError(f"--min-interactions {least} leaves no rows. Lower it.")
        if dropped := before - len(pairs):
            note = f"Dropped {counted(dropped, 'pair')} of users or items with fewer than {least}."
            self.notes.append(note)
        has_users, has_items = pairs.user_counts > 0, pairs.item_counts > 0
        self.order = self.order[has_users[events.users] & has_items[events.items]]
        self.is_anonymous = self.is_anonymous & has_items[self.rows.items]

    def as_one_part(self, keeps_repeats: bool) -> Interactions:
        """Return the rows of a file that is one part of a ready-made split."""
        rows = self.rows.take(self.order)
        rows = rows if keeps_repeats else rows.distinct()
        self._note_merging(len(self.order) - len(rows))
        return self._fill_times(replace(rows, **next(self._visits())))

    def into_parts(self, division: Division) -> tuple[list[Interactions], list[Interactions]]:
        """Return the three parts, and the revisits of validation and of test."""

        def rows_of(part: int, is_revisit: bool) -> Interactions:
            is_chosen = (division.parts == part) & (division.is_revisit == is_revisit)
            return self._fill_times(self.rows.take(self.order[is_chosen]).distinct())

        parts = [
            replace(rows_of(part, False), **visits)
            for part, visits in enumerate(self._visits(*division.starts))
        ]
        later = int(division.is_revisit.sum())
        self._note_merging(len(self.order) - later - sum(map(len, parts)))
        if later:
            self.notes.append(
                f"Set aside {counted(later, 'later row')} for pairs of an earlier part. They are "
                "not targets, and change no training row. The model that `fit` saves learns them."
            )
        return parts, [rows_of(part, True) for part in (VALID, TEST)]

    def after_cutoffs(self, division: Division) -> tuple[list[Interactions], list[Interactions]]:
        """Return the `events` and the `targets` of a rolling split, and otherwise nothing."""
        if not division.timeline or division.unit_periods is None:
            return [], []
        cutoffs, is_late = division.timeline.cutoffs, division.parts >= VALID
        late = self.rows.without_reviews().take(self.order[is_late])
        first_periods = division.unit_periods[is_late]
        periods = np.maximum(period_of(late.times, *cutoffs), first_periods)
        events, targets = [], []
        for period, visits in list(enumerate(self._visits(*cutoffs)))[1:]:
            is_within = periods == period
            is_new = is_within & (first_periods == period)
            events.append(replace(self._fill_times(late.take(is_within).distinct()), **visits))
            targets.append(self._fill_times(late.take(is_new).distinct()))
        return events, targets

    def _visits(self, *starts: float) -> Iterator[dict[str, Any]]:
        """Yield each period's anonymous events. A rejection cancels one event of its item."""
        events = self.rows.take(self.is_anonymous)
        times = np.zeros(len(events)) if events.times is None else events.times
        order, periods = np.lexsort([events.items, times]), period_of(times, *starts)
        for some in (events.take(order[periods[order] == part]) for part in range(len(starts) + 1)):
            kept = some.positives()
            rejected = some.items[some.is_negative & (some.stances == Stance.REJECTED)]
            undone = np.bincount(rejected, minlength=some.n_items)
            left = np.maximum(undone - kept.item_counts, 0)
            visits = Visits(kept.items, kept.times).without(undone)
            yield {"anonymous": visits, "undone": left if left.any() else None}

    def _fill_times(self, rows: Interactions) -> Interactions:
        """Give the earliest time to each pair that has none."""
        if self.rows.times is None or rows.times is None or not np.isnan(rows.times).any():
            return rows
        earliest = np.nanmin(self.rows.times)
        last = None if rows.last_times is None else np.nan_to_num(rows.last_times, nan=earliest)
        return replace(rows, times=np.nan_to_num(rows.times, nan=earliest), last_times=last)

    def _note_merging(self, merged: int) -> None:
        if merged:
            self.notes.append(
                f"Merged {counted(merged, 'repeated row')} within a part. Each pair keeps its "
                "count, its first and last time, and its latest rating or strongest signal."
            )
