"""What a fitted model is: a few arrays, and a function from a query to the score of every item.

The names of these classes and of their fields are part of the model file's format.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from siftrec.data.interactions import Floats, Indices
from siftrec.scoring.products import Histories
from siftrec.scoring.query import Query
from siftrec.scoring.weighting import Weighting, decayed_counts

FOLD_IN_STEPS = 25


class Vectors(NamedTuple):
    """A user's score for an item is the dot product of their rows."""

    users: Floats
    items: Floats

    def scores(self, query: Query) -> Floats:
        return _rows_or_zeros(self.users, query.users) @ self.items.T


class Scorer:
    def scores(self, query: Query) -> Floats:
        """The query's users × all items. A score of 0 means that nothing links the two."""
        raise NotImplementedError

    def likeness(self, items: Indices) -> Floats:
        """These items × all items: the scores of a visitor who has that one item."""
        raise NotImplementedError

    def best_on_device(self, query: Query, k: int) -> tuple[Indices, Floats] | None:
        """The best items and their scores, where a GPU can find them without sending all scores."""
        return None

    def for_later_rows(self) -> "Scorer | None":
        """The same scorer, reading each user's history from the query. None if it cannot."""
        return None

    def for_serving(self) -> "Scorer":
        """The same scorer, with nothing left on a GPU."""
        return self

    def for_saving(self) -> "Scorer":
        """The same scorer as arrays alone."""
        return self

    @property
    def nbytes(self) -> int:
        return sum(getattr(value, "nbytes", 0) for value in vars(self).values())

    @property
    def takes_history(self) -> bool:
        return True

    @property
    def relates_items(self) -> bool:
        """Whether it has `likeness`."""
        return False

    @property
    def vectors(self) -> Vectors | None:
        return None

    @property
    def rank(self) -> int:
        """The inner size of its dense product. A larger one is given more users at once."""
        return 0


@dataclass(frozen=True, eq=False)
class Popular(Scorer):
    """The same scores for everyone."""

    counts: Floats

    def scores(self, query: Query) -> Floats:
        return np.broadcast_to(self.counts, (len(query.users), len(self.counts))).copy()


@dataclass(frozen=True, eq=False)
class Repeats(Scorer):
    """The user's own items, by their decayed counts times the items' trends."""

    weighting: Weighting
    trends: Floats
    now: float
    days: float
    count_power: float

    def scores(self, query: Query) -> Floats:
        rows, scores = query.history, np.zeros((len(query.users), len(self.trends)), np.float32)
        per_event = self.weighting.strengths(rows) / (
            1 if rows.weights is None else rows.event_counts
        )
        # A history may be later than the log. One stray time must not age its other rows.
        now = max(self.now, rows.now) if query.is_history else self.now
        counts = (per_event * decayed_counts(rows, self.days, now)) ** self.count_power
        scores[rows.users, rows.items] = counts * self.trends[rows.items]
        return scores


@dataclass(frozen=True, eq=False)
class ByHistory(Scorer):
    """Scores that follow from a user's weighted items, whoever the user is."""

    weighting: Weighting

    def of_histories(self, histories: Histories) -> Floats:
        raise NotImplementedError

    def scores(self, query: Query) -> Floats:
        rows = query.history
        return self.of_histories(
            Histories(rows.offsets, rows.items, self.weighting.in_history(rows))
        )

    def likeness(self, items: Indices) -> Floats:
        return self.of_histories(Histories.of_single_items(items))

    def for_later_rows(self) -> Scorer:
        return self

    @property
    def relates_items(self) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class ItemMatrix(ByHistory):
    """The history times a dense items × items matrix."""

    matrix: Floats

    def of_histories(self, histories: Histories) -> Floats:
        return histories.times_dense(self.matrix)


@dataclass(frozen=True, eq=False)
class Neighbours(ByHistory):
    """Each item in the history votes for its nearest items."""

    nearest: np.ndarray
    similarities: Floats

    def of_histories(self, histories: Histories) -> Floats:
        return histories.times_sparse(self.nearest, self.similarities)


@dataclass(frozen=True, eq=False)
class LowRank(ByHistory):
    """The history times the product of two thin matrices."""

    encoder: Floats
    decoder: Floats

    def of_histories(self, histories: Histories) -> Floats:
        return histories.times_dense(self.encoder) @ self.decoder

    @property
    def rank(self) -> int:
        return len(self.decoder)


@dataclass(frozen=True, eq=False)
class LeastSquares(ByHistory):
    """A user's vector is solved from their history and the item vectors, as in ALS."""

    items: Floats
    """In the basis in which their Gram matrix is diagonal, with `spectrum` on its diagonal."""
    spectrum: Floats
    confidence: float
    l2: float
    users: Floats
    """The results of `fold_in` for the training rows, so that known users need no solve."""

    def fold_in(self, histories: Histories) -> Floats:
        from siftrec.scoring.kernels import solve_rows

        offsets, items, weights = histories
        solved = np.zeros((len(offsets) - 1, len(self.spectrum)), np.float32)
        entries = offsets, items, weights * np.float32(self.confidence)
        penalties = np.full(len(solved), self.l2, np.float32)
        solve_rows(solved, *entries, self.items, self.spectrum, penalties, FOLD_IN_STEPS)
        return solved

    def of_histories(self, histories: Histories) -> Floats:
        return self.fold_in(histories) @ self.items.T

    def scores(self, query: Query) -> Floats:
        is_stored = len(self.users) and not query.is_history
        return self.vectors.scores(query) if is_stored else super().scores(query)

    def for_later_rows(self) -> Scorer:
        return replace(self, users=self.users[:0])

    @property
    def vectors(self) -> Vectors:
        return Vectors(self.users, self.items)

    @property
    def rank(self) -> int:
        return len(self.spectrum)


@dataclass(frozen=True, eq=False)
class Embeddings(Scorer):
    """The dot product of a learned vector for each user and one for each item."""

    users: Floats
    items: Floats

    def scores(self, query: Query) -> Floats:
        return self.vectors.scores(query)

    @property
    def takes_history(self) -> bool:
        return False

    @property
    def vectors(self) -> Vectors:
        return Vectors(self.users, self.items)

    @property
    def rank(self) -> int:
        return self.items.shape[1]


@dataclass(frozen=True, eq=False)
class Autoencoder(LowRank):
    """One hidden layer with a ReLU, to which a known user adds a vector of their own."""

    hidden_bias: Floats
    item_bias: Floats
    users: Floats

    def of_histories(self, histories: Histories, own: Floats | float = 0) -> Floats:
        hidden = histories.times_dense(self.encoder) + self.hidden_bias + own
        scores = np.maximum(hidden, 0) @ self.decoder
        return np.add(scores, self.item_bias, out=scores)

    def scores(self, query: Query) -> Floats:
        rows = query.history
        histories = Histories(rows.offsets, rows.items, np.ones(len(rows), np.float32))
        return self.of_histories(histories, _rows_or_zeros(self.users, query.users))


@dataclass(frozen=True, eq=False)
class Blend(Scorer):
    """A weighted sum of scorers."""

    members: tuple[Scorer, ...]
    weights: tuple[float, ...]
    lift: Floats | None = None
    """Each item's trend, which multiplies the scores of the members that relate items."""

    def scores(self, query: Query) -> Floats:
        total = None
        for member, weight in zip(self.members, self.weights, strict=True):
            scores = member.scores(query)
            if self.lift is not None and member.relates_items:
                scores *= self.lift * np.float32(weight)
            elif weight != 1:
                scores *= weight
            total = scores if total is None else np.add(total, scores, out=total)
        assert total is not None
        return total

    def for_later_rows(self) -> Scorer:
        return replace(self, members=tuple(m.for_later_rows() or m for m in self.members))

    @property
    def nbytes(self) -> int:
        return sum(member.nbytes for member in self.members)

    def likeness(self, items: Indices) -> Floats:
        pairs = zip(self.members, self.weights, strict=True)
        (first, unit), *others = (pair for pair in pairs if pair[0].relates_items)
        return sum((w / unit * m.likeness(items) for m, w in others), first.likeness(items))

    @property
    def relates_items(self) -> bool:
        return any(member.relates_items for member in self.members)

    @property
    def rank(self) -> int:
        return max(member.rank for member in self.members)


@dataclass(frozen=True, eq=False)
class StoredNetwork(Scorer):
    """A network as a file holds it. PyTorch must build it again before it can score."""

    weights: dict[str, np.ndarray]
    reviews: dict[str, np.ndarray]
    """The `texts` and `mentions` of the training rows, as JSON, where the network reads them."""


def _rows_or_zeros(table: Floats, users: Indices) -> Floats:
    return table.take(users, 0, mode="clip") * (users < len(table))[:, None]
