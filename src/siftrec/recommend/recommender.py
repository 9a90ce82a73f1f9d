"""A fitted model as its user meets it: ids in, tables out."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from html import escape
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from siftrec.common.errors import SiftrecError, unknown
from siftrec.core.model import Embeds, FoldsIn
from siftrec.data.interactions import Indices, Interactions, Mask
from siftrec.data.roles import ITEM, USER
from siftrec.evaluation.ranking import Lists, Ranker, by_popularity, top_k
from siftrec.models import REVIEW_MODELS
from siftrec.recommend.abilities import unable
from siftrec.recommend.card import beside_popularity
from siftrec.recommend.explain.asking import explain
from siftrec.recommend.explain.explanation import Explanation
from siftrec.recommend.explain.quality import Quality, explanation_quality
from siftrec.recommend.ids import given_ids
from siftrec.recommend.saved import Saved, is_built_in
from siftrec.recommend.similarity import item_ranker
from siftrec.recommend.suspects import suspects
from siftrec.training.auto.blend import Blend
from siftrec.training.isolation import on_one_thread

LIST_COLUMNS = ["user", "rank", "item", "score", "source"]
SIMILAR_COLUMNS = ["item", "rank", "similar", "score"]
ROWS_AT_ONCE = 50_000
USERS_A_THREAD = 256

Restriction = Callable[[Ranker], Ranker]


class Recommender:
    """What `fit` and `load_model` return.

    Users or items may be given as one id, several, a `Path` to a file, or a data frame.
    """

    def __init__(self, saved: Saved) -> None:
        self._saved, self._rows = saved, saved.model.history
        self.card, self.model = saved.card, saved.model
        self.users, self.items = saved.users, saved.items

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
        restrict = self._restriction(allowed)
        if history is not None:
            yield self._for_visitor(ids, given_ids(history, ITEM), _checked(k), restrict)
            return
        if ids is None:
            ids, numbers = self.users.ids, np.arange(len(self.users))
        else:
            numbers = self.users.numbers(ids.tolist())
            if (numbers == len(self.users)).any():
                self.users.known(ids.tolist(), "user", "Gave popular items to")
        for block in self._blocks(len(ids), k):
            some, is_known = numbers[block], self._is_understood[numbers[block]]
            lists, is_popular = self._lists(self._ranker, some, is_known, self._masked, k, restrict)
            sources = np.where(is_popular, "popularity", "model")
            yield self._table(LIST_COLUMNS, ids[block], lists, sources)

    def similar(self, items: Any = None, k: int = 10, *, allowed: Any = None) -> pd.DataFrame:
        """The `k` items, among any `allowed`, most like each of these items or of all."""
        return pd.concat(self.stream_similar(items, k, allowed=allowed), ignore_index=True)

    def stream_similar(
        self, items: Any = None, k: int = 10, *, allowed: Any = None
    ) -> Iterator[pd.DataFrame]:
        """The rows of `similar`, a bounded number at a time."""
        ranker, every = self._restriction(allowed)(self._item_ranker), np.arange(len(self.items))
        itself = Interactions(every, every, len(every), len(every))
        numbers = every if items is None else self._some_items(items, "item")
        for block in self._blocks(len(numbers), k):
            lists = _top_k(ranker, numbers[block], itself, k)
            yield self._table(SIMILAR_COLUMNS, self.items.ids[numbers[block]], lists)

    @torch.no_grad()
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
    @torch.no_grad()
    def _ranker(self) -> Ranker:
        return self.model.ranker()

    @cached_property
    def _popular(self) -> Ranker:
        model = self.model
        return model.newcomers.ranker() if isinstance(model, Blend) else by_popularity(self._rows)

    @cached_property
    def _item_ranker(self) -> Ranker:
        return item_ranker(self.model)

    @cached_property
    def _masked(self) -> Interactions:
        """With one more user, who stands for the unknown ones and has seen nothing."""
        return self._saved.masked.resized(len(self.users) + 1, len(self.items))

    @cached_property
    def _is_understood(self) -> Mask:
        """For each user, and an unknown one, whether the model can know anything of their taste."""
        rows = self._rows
        return np.bincount(rows.users, self._is_telling[rows.items], len(self.users) + 1) > 0

    @cached_property
    def _is_telling(self) -> Mask:
        """For each item, whether it says anything about its user. One that no one else has does
        only if it can be offered again, or if its reviews are read."""
        members: Any = self.model.members if isinstance(self.model, Blend) else [self.model]
        is_collaborative = all(
            is_built_in(type(m)) and type(m) not in REVIEW_MODELS for m in members
        )
        return self._rows.item_counts > (1 if is_collaborative and not self._saved.repeats else 0)

    def _lists(
        self,
        ranker: Ranker,
        users: Indices,
        is_known: Mask,
        masked: Interactions,
        k: int,
        restrict: Restriction,
    ) -> tuple[Lists, Mask]:
        """The lists, and which of their places popularity filled."""
        lists = Lists.empty(len(users), min(k, len(self.items)))
        for group, source in ((is_known, ranker), (~is_known, self._popular)):
            lists.items[group], lists.scores[group] = _top_k(
                restrict(source), users[group], masked, k
            )
        is_popular = (lists.scores == 0) | ~is_known[:, None]
        # A score of 0 means that nothing links the user to the item, so popularity orders those.
        if (is_tied := is_known & is_popular.any(1)).any():
            counts = self._popular(torch.tensor([len(self.users)]))[0]
            lists.items[is_tied] = _top_k(
                restrict(_untied(ranker, counts)), users[is_tied], masked, k
            ).items
            is_counted = (
                is_popular & is_popular[:, :1]
            )  # Below the model's items, 0 keeps the order.
            lists.scores[is_counted] = counts.numpy()[lists.items[is_counted]]
        return lists, is_popular & (lists.items >= 0)

    def _for_visitor(
        self, ids: pd.Index | None, history: list[Any], k: int, restrict: Restriction
    ) -> pd.DataFrame:
        if not isinstance(model := self.model, FoldsIn):
            raise unable(model, "cannot use a history", lambda cls: issubclass(cls, FoldsIn))
        if ids is None:
            ids, user = pd.Index(["visitor"]), len(self.users)
        elif len(ids) == 1:
            user = self.users.numbers(ids)[0]
        else:
            raise SiftrecError(f"A history is one user's, and {len(ids):,} users were given.")
        gained = self.items.known(history, "history item")
        had = np.union1d(_items_of(self._rows, user), gained)
        barred = np.union1d(
            _items_of(self._saved.masked, user), gained[:0] if self._saved.repeats else gained
        )
        if self._saved.negatives:
            had = np.setdiff1d(had, _items_of(self._saved.negatives, user))
        visitor, masked = (
            Interactions(np.zeros_like(i), i, 1, len(self.items)) for i in (had, barred)
        )
        lists, is_popular = self._lists(
            lambda _: model.score_histories(visitor.matrix),
            np.zeros(1, np.int64),
            np.array([self._is_telling[had].any()]),
            masked,
            k,
            restrict,
        )
        return self._table(LIST_COLUMNS, ids, lists, np.where(is_popular, "popularity", "history"))

    def _restriction(self, allowed: Any) -> Restriction:
        numbers = None if allowed is None else self._some_items(allowed, "allowed item")
        return partial(self._saved.offering, allowed=numbers)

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


def _items_of(rows: Interactions, user: int) -> Indices:
    return rows.items[slice(*rows.users.searchsorted([user, user + 1]))]


def _untied(ranker: Ranker, counts: torch.Tensor) -> Ranker:
    """With each score of 0 raised a little, in the order of `counts`."""
    raised = 1e-35 * counts / counts.max()

    def rank(users: torch.Tensor) -> torch.Tensor:
        scores = ranker(users)
        return torch.where(scores == 0, raised, scores)

    return rank


def _checked(k: Any) -> int:
    if not isinstance(k, Integral) or k < 1:
        raise SiftrecError(f"k cannot be {k!r}. Give a whole number from 1.")
    return int(k)


def _top_k(ranker: Ranker, users: Indices, seen: Interactions, k: int) -> Lists:
    """`top_k` with a group of users on each core. Threads within one product wait on each other."""

    @on_one_thread()
    def ranked(group: Indices) -> Lists:
        return top_k(ranker, group, seen, k)

    if (threads := min(torch.get_num_threads(), len(users) // USERS_A_THREAD)) < 2:
        return ranked(users)
    with on_one_thread(), ThreadPoolExecutor(threads) as pool:  # BLAS's limit outlasts them all.
        lists = pool.map(ranked, np.array_split(users, threads))
        return Lists(*map(np.concatenate, zip(*lists, strict=True)))
