"""Rows of a log as integer arrays: the only form of data that models and methods see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from siftrec.common.threads import cached
from siftrec.data.durations import DAY

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

NUMBER_FIELDS = (
    *("users", "items", "signal", "times", "clean"),
    *("counts", "last_times", "types", "weights", "stances"),
)
REVIEW_FIELDS = ("texts", "mentions")
ROW_FIELDS = NUMBER_FIELDS + REVIEW_FIELDS


class Stance(IntEnum):
    """What events say of an item. A pair has the stance of its latest choice or rejection, and
    without either, the highest of its events'."""

    IGNORED = 0
    SEEN = 1
    CHOSEN = 2
    REJECTED = 3


def are_negative(stances: Any) -> Any:
    return (stances == Stance.IGNORED) | (stances == Stance.REJECTED)


def latest_moment(times: np.ndarray) -> float:
    """The last of these times, but for strays: a few that follow a gap of over a day, which is
    also twice as long as any other in the last fifth."""
    times = times[~np.isnan(times)]
    if not (strays := min(len(times) // 100, max(len(times) // 1000, 5))):
        return float(times.max())
    first = len(times) - len(times) // 5
    late = np.sort(np.partition(times, first)[first:])
    gaps = np.diff(late)
    is_long = gaps[-strays:] > max(2 * gaps[:-strays].max(), DAY)
    return float(late[is_long.argmax() - strays - 1 if is_long.any() else -1])


class Visits(NamedTuple):
    """Events without a user, which count towards popularity only."""

    items: Indices
    times: NDArray[np.float64] | None

    def without(self, undone: Indices) -> "Visits | None":
        """Less this many of each item's earliest."""
        items = self.items[order := np.argsort(self.items, kind="stable")]
        kept = np.sort(order[np.arange(len(items)) - items.searchsorted(items) >= undone[items]])
        times = None if self.times is None else self.times[kept]
        return Visits(self.items[kept], times) if len(kept) else None


@dataclass(frozen=True, eq=False)
class Interactions:
    """Pairs sorted by user and then item, so a row's number is also its place in `matrix`."""

    users: Indices
    items: Indices
    n_users: int
    n_items: int
    signal: NDArray[np.float32] | None = None
    """A rating, dwell time or other strength. NaN where a row has none."""
    times: NDArray[np.float64] | None = None
    """The time of the row's first event, in seconds since 1970."""
    clean: Mask | None = None
    """Whether the row passes `--clean`."""
    texts: np.ndarray | None = None
    """Each row's review as a `str`, empty where it has none."""
    mentions: np.ndarray | None = None
    """Each row's tuple of `Mention`s."""
    counts: NDArray[np.int32] | None = None
    """The row's number of events, without any negative ones. None if each row is one event."""
    last_times: NDArray[np.float64] | None = None
    """The time of the row's last event. None if each row is one event."""
    types: NDArray[np.unsignedinteger] | None = None
    """Bit n is set if the row has an event of the nth of `type_names`."""
    weights: NDArray[np.float32] | None = None
    """What the row's events count for, by `--weights`."""
    stances: NDArray[np.int8] | None = None
    """Each row's `Stance`. None if no event is negative."""
    type_names: tuple[str, ...] = ()
    by_rating: frozenset[str] = frozenset()
    """The columns that follow from a rating, and so take the value of a pair's latest."""
    anonymous: Visits | None = None
    undone: Indices | None = None
    """For each item, the anonymous rejections that are left to undo an earlier part's visits."""

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: np.ndarray, **changes: Any) -> Self:
        """The chosen rows. Row numbers must keep the order by user and item."""
        columns = {name: getattr(self, name) for name in ROW_FIELDS if name not in changes}
        return replace(self, **{n: c[rows] for n, c in columns.items() if c is not None}, **changes)

    def spans(self, users: Indices) -> tuple[Indices, Indices]:
        """Where each of these users' rows start and stop. A user beyond the last has none."""
        return self.offsets.take(users, mode="clip"), self.offsets.take(users + 1, mode="clip")

    def of_users(self, users: Indices) -> Self:
        """The rows of these users, who are numbered in this order."""
        starts, stops = self.spans(users)
        owners = np.arange(len(users)).repeat(sizes := stops - starts)
        places = np.arange(len(owners)) + (stops - sizes.cumsum())[owners]
        return self.take(places, users=owners, n_users=len(users))

    def has_history(self, users: Indices) -> Mask:
        return np.less(*self.spans(users))

    def resized(self, n_users: int, n_items: int) -> Self:
        return replace(self, n_users=n_users, n_items=n_items)

    def within_items(self, n_items: int) -> Self:
        """The rows of the first so many items."""
        return self.take(self.items < n_items, n_items=n_items, anonymous=None)

    def without_reviews(self) -> Self:
        has_none = self.texts is None and self.mentions is None
        return self if has_none else replace(self, texts=None, mentions=None)

    def only_pairs(self) -> "Interactions":
        return Interactions(self.users, self.items, self.n_users, self.n_items)

    @property
    def has_signal(self) -> bool:
        return self.signal is not None or self.clean is not None

    @property
    def is_negative(self) -> Mask:
        return np.zeros(len(self), bool) if self.stances is None else are_negative(self.stances)

    def positives(self) -> Self:
        return self if self.stances is None else self.take(~self.is_negative)

    def as_positives(self) -> Self:
        """With each negative row counting as one ordinary event."""
        if self.stances is None:
            return self
        counts = None if self.counts is None else np.maximum(self.counts, 1)
        weights = None if self.weights is None else np.where(self.weights > 0, self.weights, 1)
        return replace(self, stances=None, counts=counts, weights=weights)

    def negatives(self) -> Self:
        return self.take(self.is_negative, anonymous=None, undone=None)

    @property
    def latest_times(self) -> NDArray[np.float64] | None:
        return self.times if self.last_times is None else self.last_times

    def repeats(self) -> Mask:
        """For each row, whether the row before has the same pair."""
        is_repeat = np.zeros(len(self), bool)
        is_repeat[1:] = (self.users[1:] == self.users[:-1]) & (self.items[1:] == self.items[:-1])
        return is_repeat

    def distinct(self) -> Self:
        """One row for each pair: its count, its first and last time, and its latest rating.

        Any other signal is the strongest, a pair is clean if any row is, weights are added, and
        different reviews are joined.
        """
        is_repeat = self.repeats()
        if not is_repeat.any():
            return self
        first = np.flatnonzero(~is_repeat)

        def joined(name: str, join: np.ufunc, column: np.ndarray | None = None) -> Any:
            if (column := getattr(self, name) if column is None else column) is None:
                return None
            if name in self.by_rating and self.signal is not None:
                return self._latest(column, ~np.isnan(self.signal), first)
            return join.reduceat(column, first, dtype=column.dtype)

        last_times, stances = self.latest_times, self.stances
        if stances is None:
            last_times = joined("last_times", np.fmax, last_times)
        else:  # Being shown an item does not make it recent.
            if last_times is not None:
                last_times = self._latest(last_times, stances != Stance.IGNORED, first)
            stances = self._latest(stances, stances >= Stance.CHOSEN, first)
        return replace(
            self,
            users=self.users[first],
            items=self.items[first],
            signal=joined("signal", np.fmax),
            times=joined("times", np.fmin),
            clean=joined("clean", np.logical_or),
            counts=joined("counts", np.add, self.event_counts),
            last_times=last_times,
            types=joined("types", np.bitwise_or),
            weights=joined("weights", np.add),
            stances=stances,
            texts=_joined(self.texts, first, "\n".join),
            mentions=_joined(self.mentions, first, lambda reviews: sum(reviews, ())),
        )

    def _latest(self, column: Any, counts: Mask, first: Indices) -> Any:
        """Each pair's value in its latest row that `counts`, if any. The highest wins a tie."""
        times = self.latest_times
        order = np.where(counts, 0 if times is None else np.fmax(times, -1e18), -np.inf)
        sizes = np.diff(first, append=len(self))
        is_latest = order == np.maximum.reduceat(order, first).repeat(sizes)
        return np.fmax.reduceat(np.where(is_latest, column, np.fmin.reduce(column)), first)

    def union(self, other: "Interactions") -> Self:
        """The distinct pairs of both, with the columns that both have."""
        columns = {
            name: None if mine is None or theirs is None else np.concatenate([mine, theirs])
            for name in ROW_FIELDS
            for mine, theirs in [(getattr(self, name), getattr(other, name))]
        }
        if self.counts is not None or other.counts is not None:
            columns["counts"] = np.concatenate([self.event_counts, other.event_counts])
            if columns["times"] is not None:
                columns["last_times"] = np.concatenate([self.latest_times, other.latest_times])
        both = replace(self, **columns)  # type: ignore[arg-type]
        both = both.resized(max(self.n_users, other.n_users), max(self.n_items, other.n_items))
        return both.take(np.argsort(both.pairs, kind="stable")).distinct()

    def within(self, other: "Interactions") -> Mask:
        """For each row, whether `other` has the same pair."""
        mine, theirs = self.pairs, np.append(other.pairs, np.iinfo(np.int64).max)
        return theirs[np.searchsorted(theirs, mine)] == mine

    @property
    def pairs(self) -> Indices:
        """One number for each row's pair, in the same order as the rows."""
        return self.users << 32 | self.items

    @property
    def event_counts(self) -> NDArray[np.int32]:
        return (~self.is_negative).astype(np.int32) if self.counts is None else self.counts

    @cached
    def user_counts(self) -> Indices:
        return np.bincount(self.users, minlength=self.n_users)

    @cached
    def item_counts(self) -> Indices:
        return np.bincount(self.items, minlength=self.n_items)

    @cached
    def popularity(self) -> NDArray[np.float64]:
        """Each item's number of users, or the sum of their weights, and its anonymous events."""
        counts = np.bincount(self.items, self.weights, self.n_items).astype(float)
        if self.anonymous is None:
            return counts
        return counts + np.bincount(self.anonymous.items, minlength=self.n_items)

    @cached
    def now(self) -> float:
        """The moment from which ages are measured, or 0 without times."""
        if self.latest_times is None or not len(self):
            return 0
        visits = self.anonymous.times if self.anonymous else None
        return latest_moment(np.append(self.latest_times, () if visits is None else visits))

    @cached
    def rows_up_to(self) -> Indices:
        """For each row, how many rows are no later than it. A row without a time is the oldest."""
        assert self.latest_times is not None
        times = np.fmax(self.latest_times, -np.inf)
        order, counts = times.argsort(), np.empty(len(self), np.int64)
        counts[order] = (ordered := times[order]).searchsorted(ordered, side="right")
        return counts

    @cached
    def later_rows(self) -> Indices:
        """For each row, how many of its user's rows came after it."""
        moments = self.users * (len(self) + 1) + self.rows_up_to
        return self.offsets[self.users + 1] - np.sort(moments).searchsorted(moments, side="right")

    @cached
    def offsets(self) -> Indices:
        """User `u` has the rows from `offsets[u]` up to `offsets[u + 1]`."""
        return np.concatenate([[0], np.cumsum(self.user_counts)])

    @cached
    def matrix(self) -> "csr_array":
        """Users × items, sparse, with a one for each row."""
        return self.matrix_of(np.ones(len(self), np.float32))

    def matrix_of(self, values: np.ndarray) -> "csr_array":
        from scipy.sparse import csr_array  # It takes longer to import than a list takes to make.

        return csr_array((values, self.items, self.offsets), shape=(self.n_users, self.n_items))


def _joined(
    reviews: np.ndarray | None, first: Indices, join: Callable[[list], Any]
) -> np.ndarray | None:
    if reviews is None:
        return None
    joined, ends = reviews[first], np.append(first[1:], len(reviews))
    for pair in np.flatnonzero(ends - first > 1):
        joined[pair] = join(sorted(set(filter(None, reviews[first[pair] : ends[pair]]))))
    return joined
