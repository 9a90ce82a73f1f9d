"""Ranking a sample of the items, as many papers do."""

import numpy as np

from siftrec.common.randomness import stream
from siftrec.data.interactions import Floats, Indices, Interactions
from siftrec.scoring.query import Query
from siftrec.scoring.ranking import Lists


def draw_candidates(targets: Interactions, seen: Interactions, size: int) -> Interactions:
    """For each user, their targets and enough unseen items to make `size`: always the same ones.

    However many targets a user has, they are at most half of the candidates.
    """
    known = targets.take(targets.items < seen.n_items)
    taken, rng = known.union(seen), stream("candidates")
    users, items = np.flatnonzero(targets.user_counts), list[Indices]()
    for user in users:
        own = taken.items[taken.offsets[user] : taken.offsets[user + 1]]
        count, free = targets.user_counts[user], seen.n_items - len(own)
        nth = rng.choice(free, min(max(size - count, count), free), replace=False)
        items.append(nth + np.searchsorted(own - np.arange(len(own)), nth, side="right"))
    owners = users.repeat([len(drawn) for drawn in items] or 0)
    drawn = Interactions(owners, np.concatenate([users[:0], *items]), taken.n_users, seen.n_items)
    return drawn.union(known.take(~known.within(seen)))


class Shortlist:
    """Records the candidates' scores while all items are being ranked."""

    def __init__(self, candidates: Interactions) -> None:
        self.candidates, self.scores = candidates, np.zeros(len(candidates), np.float32)
        self.rows = candidates.matrix_of(np.arange(len(candidates)))
        """Users × items: each candidate's row."""

    def record(self, query: Query, scores: Floats) -> None:
        cells = self.rows[query.users].tocoo()
        self.scores[cells.data] = scores[cells.coords]
        if query.barred is not None:
            self.scores[cells.data[query.barred[cells.col]]] = -np.inf

    def lists(self, users: Indices, k: int) -> Lists:
        theirs = self.rows[users].tocoo()
        owners, rows = theirs.row, theirs.data
        places = rows - self.candidates.offsets[users][owners]
        rows = rows[np.lexsort((-self.scores[rows], owners))]
        lists, shown = Lists.empty(len(users), k), (places < k) & (self.scores[rows] > -np.inf)
        cells, rows = (owners[shown], places[shown]), rows[shown]
        lists.items[cells], lists.scores[cells] = self.candidates.items[rows], self.scores[rows]
        return lists
