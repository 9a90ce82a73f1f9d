"""Ranking a sample of the items, as many papers do."""

import numpy as np
from scipy.sparse import csr_array
from torch import Tensor

from siftrec.common.randomness import stream
from siftrec.data.interactions import Indices, Interactions
from siftrec.scoring.ranking import Lists, Ranker


def draw_candidates(targets: Interactions, seen: Interactions, size: int) -> Interactions:
    """For each user, their targets and enough unseen items to make `size`: always the same ones.

    However many targets a user has, they are at most half of the candidates.
    """
    known = targets.take(targets.items < seen.n_items)
    taken, rng = known.union(seen), stream("candidates")
    users, items = np.flatnonzero(targets.user_counts), []
    for user in users:
        own = taken.items[taken.offsets[user] : taken.offsets[user + 1]]
        count, free = targets.user_counts[user], seen.n_items - len(own)
        nth = rng.choice(free, min(max(size - count, count), free), replace=False)
        items.append(nth + np.searchsorted(own - np.arange(len(own)), nth, side="right"))
    owners = users.repeat([len(drawn) for drawn in items])
    drawn = Interactions(owners, np.concatenate(items), taken.n_users, seen.n_items)
    return drawn.union(known.take(~known.within(seen)))


class Shortlist:
    """Notes the candidates' scores while all items are being ranked."""

    def __init__(self, candidates: Interactions, popular_in: Interactions | None) -> None:
        self.candidates = candidates
        counts = popular_in.popularity if popular_in else np.zeros(candidates.n_items)
        self.scores = counts[candidates.items].astype(np.float32)
        self.rows = csr_array(
            (np.arange(len(candidates)), candidates.items, candidates.offsets),
            (candidates.n_users, candidates.n_items),
        )
        """Users × items: each candidate's row."""

    def watching(self, ranker: Ranker) -> Ranker:
        def rank(users: Tensor) -> Tensor:
            scores, cells = ranker(users), self.rows[users.numpy()].tocoo()
            self.scores[cells.data] = scores[cells.coords].numpy(force=True)
            return scores

        return rank

    def lists(self, users: Indices, k: int) -> Lists:
        theirs = self.rows[users].tocoo()
        owners, rows = theirs.row, theirs.data
        places = rows - self.candidates.offsets[users][owners]
        rows = rows[np.lexsort((-self.scores[rows], owners))]
        lists, shown = Lists.empty(len(users), k), (places < k) & (self.scores[rows] > -np.inf)
        cells, rows = (owners[shown], places[shown]), rows[shown]
        lists.items[cells], lists.scores[cells] = self.candidates.items[rows], self.scores[rows]
        return lists
