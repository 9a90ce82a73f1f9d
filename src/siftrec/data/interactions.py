"""Rows of a log as integer arrays: the only form of data that models and methods see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

NUMBER_FIELDS = ("users", "items", "signal", "times", "clean")
REVIEW_FIELDS = ("texts", "mentions")
ROW_FIELDS = NUMBER_FIELDS + REVIEW_FIELDS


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
    """Seconds since 1970."""
    clean: Mask | None = None
    """Whether the row passes `--clean`."""
    texts: np.ndarray | None = None
    """Each row's review as a `str`, empty where it has none."""
    mentions: np.ndarray | None = None
    """Each row's tuple of `Mention`s."""

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Indices | Mask) -> Self:
        """The chosen rows. Row numbers must keep the order by user and item."""
        columns = {name: getattr(self, name) for name in ROW_FIELDS}
        return replace(self, **{n: c[rows] for n, c in columns.items() if c is not None})

    def resized(self, n_users: int, n_items: int) -> Self:
        return replace(self, n_users=n_users, n_items=n_items)

    def without_reviews(self) -> Self:
        has_none = self.texts is None and self.mentions is None
        return self if has_none else replace(self, texts=None, mentions=None)

    def repeats(self) -> Mask:
        """For each row, whether the row before has the same pair."""
        is_repeat = np.zeros(len(self), bool)
        is_repeat[1:] = (self.users[1:] == self.users[:-1]) & (self.items[1:] == self.items[:-1])
        return is_repeat

    def distinct(self) -> Self:
        """One row for each pair: its earliest time, its strongest signal, clean if any row is.

        A pair's different reviews are joined.
        """
        is_repeat = self.repeats()
        if not is_repeat.any():
            return self
        first = np.flatnonzero(~is_repeat)
        return replace(
            self.take(first),
            signal=None if self.signal is None else np.fmax.reduceat(self.signal, first),
            times=None if self.times is None else np.fmin.reduceat(self.times, first),
            clean=None if self.clean is None else np.logical_or.reduceat(self.clean, first),
            texts=_joined(self.texts, first, "\n".join),
            mentions=_joined(self.mentions, first, lambda reviews: sum(reviews, ())),
        )

    def union(self, other: Self) -> Self:
        """The distinct pairs of both, with the columns that both have."""
        columns = {
            name: None if mine is None or theirs is None else np.concatenate([mine, theirs])
            for name in ROW_FIELDS
            for mine, theirs in [(getattr(self, name), getattr(other, name))]
        }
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

    @cached_property
    def user_counts(self) -> Indices:
        return np.bincount(self.users, minlength=self.n_users)

    @cached_property
    def item_counts(self) -> Indices:
        return np.bincount(self.items, minlength=self.n_items)

    @cached_property
    def offsets(self) -> Indices:
        """User `u` has the rows from `offsets[u]` up to `offsets[u + 1]`."""
        return np.concatenate([[0], np.cumsum(self.user_counts)])

    @cached_property
    def matrix(self) -> csr_array:
        """Users × items, sparse, with a one for each row."""
        ones = np.ones(len(self), np.float32)
        return csr_array((ones, self.items, self.offsets), shape=(self.n_users, self.n_items))


def _joined(
    reviews: np.ndarray | None, first: Indices, join: Callable[[list], Any]
) -> np.ndarray | None:
    if reviews is None:
        return None
    joined, ends = reviews[first], np.append(first[1:], len(reviews))
    for pair in np.flatnonzero(ends - first > 1):
        joined[pair] = join(sorted(set(filter(None, reviews[first[pair] : ends[pair]]))))
    return joined
