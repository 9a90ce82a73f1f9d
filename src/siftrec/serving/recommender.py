"""A fitted model as its user meets it: ids in, tables out."""

from collections.abc import Iterator
from functools import cached_property
from html import escape
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from siftrec.common.errors import SiftrecError, unknown
from siftrec.data.interactions import Indices, Interactions
from siftrec.data.roles import ITEM, USER
from siftrec.fitting.auto.blend import Blend
from siftrec.learned.explain.asking import explain
from siftrec.learned.explain.explanation import Explanation
from siftrec.learned.explain.quality import Quality, explanation_quality
from siftrec.learned.model import Embeds
from siftrec.learned.training.isolation import on_one_thread
from siftrec.scoring.card import beside_popularity
from siftrec.scoring.ids import given_ids
from siftrec.scoring.ranking import Lists, Ranker
from siftrec.scoring.saved import Saved
from siftrec.serving.abilities import unable
from siftrec.serving.lister import Lister, threaded_top_k
from siftrec.serving.similarity import item_ranker
from siftrec.serving.suspects import suspects

LIST_COLUMNS = ["user", "rank", "item", "score", "source"]
SIMILAR_COLUMNS = ["item", "rank", "similar", "score"]
ROWS_AT_ONCE = 50_000


class Recommender:
    """What `fit` and `load_model` return.

    Users or items may be given as one id, several, a `Path` to a file, or a data frame.
    """

    def __init__(self, saved: Saved) -> None:
        self._saved, self._rows = saved, saved.model.history
        self.card, self.model = saved.card, saved.model
        self.users, self.items = saved.users, saved.items
        self._lister = Lister(saved)

    def recommend(
        self, users: Any = None, k: int = 10, *, history: Any = None, allowed: Any = None
    ) -> pd.DataFrame:
        """The best `k` unseen items, among any `allowed`, for these users or for everyone.

        With `history`, the list is for one visitor who has those items, or for one user who has
        gained them. `source` is `model`, `history`, or `popularity` where nothing is known.
        """
        tables = self.stream(users, k, history=history, allowed=allowed)
        return pd.concat(tables, ignore_index=True)

    def stream(
        self, users: Any = None, k: int = 10, *, history: Any = None, allowed: Any = None
    ) -> Iterator[pd.DataFrame]:
        """The rows of `recommend`, a bounded number at a time."""
        ids = None if users is None else self.users.as_column(given_ids(users, USER))
        offered = self._allowed(allowed)
        if history is not None:
            yield self._for_visitor(ids, given_ids(history, ITEM), _checked(k), offered)
            return
        if ids is None:
            ids, numbers = self.users.ids, np.arange(len(self.users))
        else:
            numbers = self.users.numbers(ids.tolist())
            if (numbers == len(self.users)).any():
                self.users.known(ids.tolist(), "user", "Gave popular items to")
        for block in self._blocks(len(ids), k):
            lists, is_popular = self._lister.for_users(numbers[block], k, offered)
            sources = np.where(is_popular, "popularity", "model")
            yield self._table(LIST_COLUMNS, ids[block], lists, sources)

    def similar(self, items: Any = None, k: int = 10, *, allowed: Any = None) -> pd.DataFrame:
        """The `k` items, among any `allowed`, most like each of these items or of all."""
        return pd.concat(self.stream_similar(items, k, allowed=allowed), ignore_index=True)

    def stream_similar(
        self, items: Any = None, k: int = 10, *, allowed: Any = None
    ) -> Iterator[pd.DataFrame]:
        """The rows of `similar`, a bounded number at a time."""
        ranker = self._saved.offering(self._item_ranker, self._allowed(allowed))
        every = np.arange(len(self.items))
        itself = Interactions(every, every, len(every), len(every))
        numbers = every if items is None else self._some_items(items, "item")
        for block in self._blocks(len(numbers), k):
            lists = threaded_top_k(ranker, numbers[block], itself, k)
            yield self._table(SIMILAR_COLUMNS, self.items.ids[numbers[block]], lists)

    @on_one_thread()
    def embeddings(self, of: str = "items") -> pd.DataFrame:
        """The vectors of the `users` or `items`, by id. Their dot product is the model's score."""
        if of not in ("users", "items"):
            raise unknown("kind of embedding", of, ["users", "items"])
        if not isinstance(self.model, Embeds):
            raise unable(self.model, "has no embeddings", lambda cls: issubclass(cls, Embeds))
        vectors = self.model.embeddings()[of == "items"].numpy(force=True)
        ids = (self.items if of == "items" else self.users).ids.rename(of.removesuffix("s"))
        return pd.DataFrame(vectors, ids, [f"x{n + 1}" for n in range(vectors.shape[1])], copy=True)

    def suspects(self) -> pd.DataFrame:
        """Every row, likeliest noise first. `attrs` has `auc` and `unpopularity_auc`, if known."""
        return suspects(self._saved)

    def explain(self, user: Any, item: Any, versus: Any = None, k: int = 5) -> Explanation:
        """Why the item is in the user's top `k`, or why it ranks above `versus`."""
        return explain(self._saved, user, item, versus, k=k)

    def explanation_quality(self, **options: Any) -> Quality:
        """Fidelity, necessity and sufficiency, beside chance. Takes `k`, `sample` and `seed`."""
        return explanation_quality(self._saved, **options)

    def save(self, path: str | PathLike) -> None:
        """Write one file, which needs no other. It replaces only an earlier model."""
        self._saved.write(Path(path).expanduser())

    @property
    def scores(self) -> pd.DataFrame:
        """Metrics on the clean test rows, measured before the model was trained on them."""
        return beside_popularity("model", self.card.test, self.card.test_popularity)

    def __reduce__(self) -> tuple[type, tuple[Saved]]:
        """The rankers that serving has cached cannot be pickled, and are made again."""
        return type(self), (self._saved,)

    def __repr__(self) -> str:
        scores = self.scores.rename_axis(None).to_string(float_format="{:.4f}".format)
        return "\n".join([*self._summary(), scores] if self.card.test else self._summary())

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{escape(line)}</p>" for line in self._summary())
        return lines + (self.scores.to_html(float_format="{:.4f}".format) if self.card.test else "")

    def _summary(self) -> list[str]:
        card = self.card
        choice = f", the best of {len(card.candidates)} on validation" * (len(card.candidates) > 1)
        is_refit = isinstance(self.model, Blend) and self.model.config.refit
        learned = ", having learned from validation rows too," * bool(is_refit)
        return [
            f"Model: {card.chosen.label}{choice}",
            *(line for line in card.reasons if line.startswith(("Chose", "Users"))),
            f"Trained on all of {card.dataset}: {len(self.users):,} users, "
            f"{len(self.items):,} items, {len(self._rows):,} interactions",
            f"Tested before that{learned} on {card.test_users:,} users of a {card.strategy} split:"
            if card.test_users
            else "Nothing could be tested, as the log has too few rows to hold any out.",
        ]

    @cached_property
    @on_one_thread()
    def _item_ranker(self) -> Ranker:
        return item_ranker(self.model)

    def _for_visitor(
        self, ids: pd.Index | None, history: list[Any], k: int, allowed: Indices | None
    ) -> pd.DataFrame:
        if ids is None:
            ids, user = pd.Index(["visitor"]), len(self.users)
        elif len(ids) == 1:
            user = self.users.numbers(ids)[0]
        else:
            raise SiftrecError(f"A history is one user's, and {len(ids):,} users were given.")
        gained = self.items.known(history, "history item")
        lists, is_popular = self._lister.for_visitor(user, gained, k, allowed)
        return self._table(LIST_COLUMNS, ids, lists, np.where(is_popular, "popularity", "history"))

    def _allowed(self, given: Any) -> Indices | None:
        return None if given is None else self._some_items(given, "allowed item")

    def _some_items(self, given: Any, noun: str) -> Indices:
        ids = given_ids(given, ITEM)
        if not len(numbers := self.items.known(ids, noun)) and ids:
            raise SiftrecError(
                f"The model knows no such {noun}. One of its ids is {self.items.ids[0]}."
            )
        return numbers

    def _blocks(self, size: int, k: int) -> list[slice]:
        """At least one, so that a result with no rows still has its columns."""
        step = max(ROWS_AT_ONCE // min(_checked(k), len(self.items)), 1)
        return [slice(start, start + step) for start in range(0, max(size, 1), step)]

    def _table(
        self, names: list[str], owners: pd.Index, lists: Lists, *of_places: np.ndarray
    ) -> pd.DataFrame:
        rows, places = np.nonzero(lists.items >= 0)
        items, scores = self.items.ids[lists.items[rows, places]], lists.scores[rows, places]
        columns = [owners[rows], places + 1, items, scores]
        columns += [pd.Index(column[rows, places]) for column in of_places]
        return pd.DataFrame(dict(zip(names, columns, strict=True)))


def _checked(k: Any) -> int:
    if not isinstance(k, Integral) or k < 1:
        raise SiftrecError(f"k cannot be {k!r}. Give a whole number from 1.")
    return int(k)
