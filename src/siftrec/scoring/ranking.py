"""From a scorer to lists: the top k, a block of users at a time, and the fallback to popularity."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from siftrec.common.allocator import keep_freed_blocks
from siftrec.common.threads import in_parallel
from siftrec.data.interactions import Floats, Indices, Interactions, Mask
from siftrec.scoring.query import Query
from siftrec.scoring.scorers import Popular, Scorer
from siftrec.scoring.widened import Widened

BLOCK = 2**21
"""The scores in a block, so that it stays in the cache."""
LARGEST_BLOCK = 2**25
FEWEST_USERS = 32  # A matrix product with fewer rows than this waits on memory.
LONG_LIST = 1000  # The compiled sort takes k² steps, and from about here loses to NumPy's.
TIE_BREAKER = 1e-30  # It is far below any real score, so it changes only the order of zeros.

ScoreObserver = Callable[[Query, Floats], None]


class Lists(NamedTuple):
    """Users × k, best first. Where a user runs out of items, the item is −1."""

    items: Indices
    scores: Floats
    is_popular: Mask
    """Whether popularity filled the place, and not the model."""

    @classmethod
    def empty(cls, n_users: int, k: int) -> Self:
        shape = n_users, k
        return cls(np.full(shape, -1), np.full(shape, -np.inf, np.float32), np.zeros(shape, bool))


@dataclass(frozen=True, eq=False)
class Fallback:
    """Popular items, for users of whom the model knows nothing, and where its list runs out."""

    popular: Popular
    is_telling: Mask
    """For each item, whether having it tells the model anything about a user."""
    is_known: Mask
    """For each user, whether they have such an item. The last entry stands for visitors."""

    @classmethod
    def of(
        cls, rows: Interactions, needs_shared_items: bool = False, popular: Popular | None = None
    ) -> Self:
        """A model that `needs_shared_items` learns nothing from an item that no one else has."""
        is_telling = rows.item_counts > int(needs_shared_items)
        return cls.given(rows, is_telling, popular)

    @classmethod
    def given(cls, rows: Interactions, is_telling: Mask, popular: Popular | None = None) -> Self:
        is_known = np.bincount(rows.users, is_telling[rows.items], rows.n_users + 1) > 0
        return cls(popular or Popular(rows.popularity.astype(np.float32)), is_telling, is_known)

    def knows(self, query: Query) -> Mask:
        if query.is_history:
            return np.array([self.is_telling[query.history.items].any()])
        return self.is_known.take(query.users, mode="clip")

    def order_zeros(self, lists: Lists, scores: Floats, query: Query) -> None:
        """Order the items that nothing links to the user by their popularity."""
        np.equal(lists.scores, 0, out=lists.is_popular)
        if len(tied := np.flatnonzero(lists.is_popular.any(1))):
            counts = self.popular.counts
            raised: Floats = scores[tied]
            raised += TIE_BREAKER * (counts / (counts.max() or 1))
            lists.items[tied] = top_k(raised, query.take(tied), lists.items.shape[1]).items
            # Below the model's own items the score stays 0, which keeps a list in order.
            is_counted = lists.is_popular & lists.is_popular[:, :1]
            lists.scores[is_counted] = counts[lists.items[is_counted]]


@dataclass(frozen=True, eq=False)
class Ranker:
    scorer: Scorer
    rows: Interactions
    """The training rows, which are the histories of known users."""
    fallback: Fallback | None = None

    def following(self, rows: Interactions) -> "Ranker":
        """The same model, with later rows as its histories and its popular items."""
        scorer, fallback, n_items = self.scorer.for_later_rows(), self.fallback, self.rows.n_items
        if fallback:
            later = Fallback.given(rows, np.pad(fallback.is_telling, (0, rows.n_items - n_items)))
            fallback = later if scorer else replace(later, is_known=fallback.is_known)
        scorer = scorer or self.scorer
        if rows.n_items > n_items:
            scorer = Widened(scorer, n_items, -np.inf)
        return Ranker(scorer, rows.without_reviews(), fallback)

    def lists(
        self, query: Query, k: int, threads: int = 1, observer: ScoreObserver | None = None
    ) -> Lists:
        """The `k` best items. Of two equal scores, the lower item number wins."""
        k, fallback = min(k, self.rows.n_items), self.fallback
        lists = Lists.empty(len(query.users), k)
        is_known = fallback.knows(query) if fallback else np.ones(len(query.users), bool)

        def fill(places: Indices) -> None:
            block = query.take(places)
            scorer = fallback.popular if fallback and not is_known[places[0]] else self.scorer
            found = top_k(scores := scorer.scores(block), block, k)
            if observer:
                observer(block, scores)
            if fallback and scorer is self.scorer:
                fallback.order_zeros(found, scores, block)
            lists.items[places], lists.scores[places], lists.is_popular[places] = found

        known = np.flatnonzero(is_known)
        if not observer and (best := self.scorer.best_on_device(query.take(known), k)):
            lists.items[known], lists.scores[known] = best
            known = known[:0]
        groups = known, np.flatnonzero(~is_known)
        in_blocks(fill, groups, self.scorer, self.rows.n_items, threads)
        lists.is_popular[~is_known] = True
        return lists


def in_blocks(
    work: Callable[[Indices], None],
    groups: tuple[Indices, ...],
    scorer: Scorer,
    n_items: int,
    threads: int,
) -> None:
    """Do the work on blocks of each group of users, so that no users × items array is made."""
    wanted = max(BLOCK // n_items, min(2 * scorer.rank, LARGEST_BLOCK // n_items))
    blocks = []
    for group in filter(len, groups):
        count = -(-len(group) // max(wanted, FEWEST_USERS))
        if len(group) >= threads * FEWEST_USERS:
            count += -count % threads
        blocks += np.array_split(group, count) if count > 1 else [group]
    if blocks[1:]:
        keep_freed_blocks()
    in_parallel(np.errstate(over="ignore", invalid="ignore")(work), blocks, threads)


def top_k(scores: Floats, query: Query, k: int) -> Lists:
    """The best of these scores that the query allows. NaN and −∞ rule an item out."""
    lists, excluded = Lists.empty(len(scores), k), query.excluded
    starts, stops = excluded.spans(query.owners)
    if query.barred is not None:
        scores = np.where(query.barred, np.float32(-np.inf), scores)
    if len(scores) > 1 and k < LONG_LIST:
        from siftrec.scoring.best import fill_best

        fill_best(scores, starts, stops, excluded.items, lists.items, lists.scores)
        return lists
    for user, row in enumerate(np.fmax(scores, -np.inf)):
        row[excluded.items[starts[user] : stops[user]]] = -np.inf
        best = np.flatnonzero(row >= max(np.partition(row, -k)[-k], np.finfo(np.float32).min))
        best = best[np.argsort(-row[best], kind="stable")[:k]]
        lists.items[user, : len(best)], lists.scores[user, : len(best)] = best, row[best]
    return lists
