"""A saved model's lists under the log's ids, as plain columns that need no pandas."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from siftrec.common.errors import SiftrecError
from siftrec.common.threads import cached, cores
from siftrec.data.given import given_ids
from siftrec.data.interactions import Floats, Indices, Interactions
from siftrec.data.output import Columns
from siftrec.scoring.abilities import unable
from siftrec.scoring.ids import as_column
from siftrec.scoring.query import Query
from siftrec.scoring.ranking import FEWEST_USERS, Lists, Ranker
from siftrec.scoring.saved import Saved
from siftrec.scoring.scorers import Embeddings, Scorer
from siftrec.serving.history import history_query

LIST_COLUMNS = ["user", "rank", "item", "score", "source"]
SIMILAR_COLUMNS = ["item", "rank", "similar", "score"]
ROWS_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class Likeness(Scorer):
    """Its queries name items in place of users."""

    scorer: Scorer

    def scores(self, query: Query) -> Floats:
        scores = self.scorer.likeness(query.users)
        return np.where(scores == 0, np.float32(-np.inf), scores)  # Nothing links those items.


class Lister:
    def __init__(self, saved: Saved, jobs: int | None = None) -> None:
        self.saved, self.users, self.items, self.jobs = saved, saved.users, saved.items, jobs

    def recommend(
        self, users: Any, k: int, history: Any, allowed: Any, **file_options: Any
    ) -> Iterator[Columns]:
        offered = self._allowed(allowed)
        if users is None and history is None:
            ids, numbers = self.users.ids, np.arange(len(self.users))
        else:
            given = ["visitor"] if users is None else given_ids(users, "user")
            numbers = np.array([len(self.users)]) if users is None else self.users.numbers(given)
            ids = self.users.ids[numbers] if (numbers < len(self.users)).all() else as_column(given)
            if history is None:
                self.users.warn_of_unknown(given, numbers, "user", "Gave popular items to")
        query, source = self.saved.query(numbers, offered), "model"
        if history is not None:
            query, source = history_query(self.saved, query, history, file_options), "history"
        sources = np.array([source, "popularity"], object)
        for block, lists in self._lists(self.saved.ranker, query, k):
            yield self._columns(
                LIST_COLUMNS, ids[block], lists, sources[lists.is_popular.view(np.int8)]
            )

    def similar(self, items: Any, k: int, allowed: Any) -> Iterator[Columns]:
        every = np.arange(len(self.items))
        numbers = every if items is None else self._some_items(items, "item")
        itself = Interactions(every, every, len(every), len(every))
        query = replace(self.saved.query(numbers, self._allowed(allowed)), excluded=itself)
        for block, lists in self._lists(self._item_ranker, query, k):
            yield self._columns(SIMILAR_COLUMNS, self.items.ids[numbers[block]], lists)

    @cached
    def _item_ranker(self) -> Ranker:
        """By the cosine of the items' vectors, or else by the scores of a visitor with one item."""
        scorer, rows = self.saved.ranker.scorer, self.saved.ranker.rows
        if vectors := scorer.vectors:
            units = vectors.items / np.linalg.norm(vectors.items, axis=1, keepdims=True).clip(1e-12)
            return Ranker(Embeddings(units, units), rows)
        if not scorer.relates_items:
            raise unable(self.saved.card.model, "similar")
        return Ranker(Likeness(scorer), rows)

    def _lists(self, ranker: Ranker, query: Query, k: Any) -> Iterator[tuple[slice, Lists]]:
        """There is at least one part, so that a result with no rows still has its columns."""
        if not isinstance(k, Integral) or k < 1:
            raise SiftrecError(f"k cannot be {k!r}. Give a whole number from 1.")
        size, step = len(query.users), max(ROWS_AT_ONCE // min(int(k), len(self.items)), 1)
        threads = 1 if size <= FEWEST_USERS else self.jobs or cores()
        for block in (slice(start, start + step) for start in range(0, max(size, 1), step)):
            yield block, ranker.lists(replace(query, users=query.users[block]), int(k), threads)

    def _allowed(self, given: Any) -> Indices | None:
        return None if given is None else self._some_items(given, "allowed item")

    def _some_items(self, given: Any, noun: str) -> Indices:
        ids = given_ids(given, "item")
        if not len(numbers := self.items.known(ids, noun)) and ids:
            raise SiftrecError(
                f"The model knows no such {noun}. One of its ids is {self.items.ids[0]}."
            )
        return numbers

    def _columns(
        self, names: list[str], owners: np.ndarray, lists: Lists, *of_places: np.ndarray
    ) -> Columns:
        rows, places = cells = np.nonzero(lists.items >= 0)
        columns = owners[rows], places + 1, self.items.ids[lists.items[cells]], lists.scores[cells]
        return dict(zip(names, (*columns, *(column[cells] for column in of_places)), strict=True))
