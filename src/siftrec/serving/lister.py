"""A saved model's lists, by the numbers of users and items. Popularity fills what it cannot."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from siftrec.data.interactions import Indices, Interactions, Mask
from siftrec.fitting.auto.blend import Blend
from siftrec.learned.model import FoldsIn, Model
from siftrec.learned.training.isolation import on_one_thread
from siftrec.models import REVIEW_MODELS
from siftrec.models.repeat import Repeat
from siftrec.models.weighting import ItemToItem
from siftrec.scoring.ranking import Lists, Ranker, by_popularity, top_k
from siftrec.scoring.saved import Saved, is_built_in
from siftrec.serving.abilities import unable

USERS_A_THREAD = 256
# Far below any real score, so that adding it changes the order of zeros alone.
TIE_BREAKER = 1e-35


class Served(NamedTuple):
    lists: Lists
    is_popular: Mask
    """For each place, whether popularity filled it."""


class Lister:
    """The user after the last stands for everyone who is unknown.

    PyTorch is called on one thread only, as its pool of threads hangs in a process that has forked.
    """

    def __init__(self, saved: Saved) -> None:
        self.saved, self.model, self.rows = saved, saved.model, saved.model.history

    def for_users(self, users: Indices, k: int, allowed: Indices | None) -> Served:
        return self._served(self._ranker, users, self._is_known[users], self._masked, k, allowed)

    def for_visitor(self, user: int, gained: Indices, k: int, allowed: Indices | None) -> Served:
        """The list of one user, known or not, who has gained these items since the fit."""
        if not isinstance(model := self.model, FoldsIn):
            raise unable(model, "cannot use a history", lambda cls: issubclass(cls, FoldsIn))
        own, barred = _items_of(self.rows, user), _items_of(self._masked, user)
        gained = np.setdiff1d(gained, barred)
        had = np.union1d(own, gained)
        masked = self._one_user(barred if self.saved.repeats else np.union1d(barred, gained))
        with on_one_thread():
            if len(own) and self._adding:  # Then the weights of the user's own items can stay.
                added = self._one_user(gained).matrix
                parts = (weight * member.score_histories(added) for weight, member in self._adding)
                scores = sum(parts, self._ranker(torch.tensor([user])))
            else:
                scores = model.score_histories(self._one_user(had).matrix)
        is_known = np.array([self._is_telling[had].any()])
        return self._served(lambda _: scores, np.zeros(1, np.int64), is_known, masked, k, allowed)

    def _served(
        self,
        ranker: Ranker,
        users: Indices,
        is_known: Mask,
        masked: Interactions,
        k: int,
        allowed: Indices | None,
    ) -> Served:
        def ranked(source: Ranker, group: Mask) -> Lists:
            return threaded_top_k(self.saved.offering(source, allowed), users[group], masked, k)

        lists = Lists.empty(len(users), min(k, self.rows.n_items))
        for group, source in ((is_known, ranker), (~is_known, self._popular)):
            lists.items[group], lists.scores[group] = ranked(source, group)
        # A score of 0 means that nothing links the user to the item, so popularity orders those.
        is_popular = (lists.scores == 0) | ~is_known[:, None]
        if (is_tied := is_known & is_popular.any(1)).any():
            counts = self._popular(torch.tensor([self.rows.n_users]))[0].numpy()
            raised = torch.from_numpy(TIE_BREAKER * (counts / counts.max()))
            lists.items[is_tied] = ranked(lambda some: ranker(some) + raised, is_tied).items
            # Below the model's own items the score stays 0, which keeps a list in order.
            is_counted = is_popular & is_popular[:, :1]
            lists.scores[is_counted] = counts[lists.items[is_counted]]
        return Served(lists, is_popular)

    def _one_user(self, items: Indices) -> Interactions:
        return Interactions(np.zeros_like(items), items, 1, self.rows.n_items)

    @cached_property
    @on_one_thread()
    def _ranker(self) -> Ranker:
        return self.model.ranker()

    @cached_property
    @on_one_thread()
    def _popular(self) -> Ranker:
        model = self.model
        return model.newcomers.ranker() if isinstance(model, Blend) else by_popularity(self.rows)

    @cached_property
    def _masked(self) -> Interactions:
        return self.saved.masked.resized(self.rows.n_users + 1, self.rows.n_items)

    @property
    def _members(self) -> list[tuple[float, Model]]:
        return self.model.weighted() if isinstance(self.model, Blend) else [(1, self.model)]

    @property
    def _adding(self) -> list[tuple[float, Any]]:
        """The members whose score is a sum over the user's items."""
        return [pair for pair in self._members if isinstance(pair[1], ItemToItem | Repeat)]

    @cached_property
    def _is_telling(self) -> Mask:
        """For each item, whether it says anything about its user. One that no one else has does
        only if it can be offered again, or if its reviews are read."""
        kinds = {type(model) for _, model in self._members}
        is_collaborative = all(map(is_built_in, kinds)) and kinds.isdisjoint(REVIEW_MODELS)
        return self.rows.item_counts > (1 if is_collaborative and not self.saved.repeats else 0)

    @cached_property
    def _is_known(self) -> Mask:
        """For each user, whether the model can know anything of their taste."""
        rows = self.rows
        return np.bincount(rows.users, self._is_telling[rows.items], rows.n_users + 1) > 0


def threaded_top_k(ranker: Ranker, users: Indices, seen: Interactions, k: int) -> Lists:
    """`top_k` with a group of users on each core. Threads within one product wait on each other."""

    @on_one_thread()
    def ranked(group: Indices) -> Lists:
        return top_k(ranker, group, seen, k)

    if (threads := min(torch.get_num_threads(), len(users) // USERS_A_THREAD)) < 2:
        return ranked(users)
    with on_one_thread(), ThreadPoolExecutor(threads) as pool:  # BLAS's limit outlasts them all.
        lists = pool.map(ranked, np.array_split(users, threads))
        return Lists(*map(np.concatenate, zip(*lists, strict=True)))


def _items_of(rows: Interactions, user: int) -> Indices:
    return rows.items[slice(*rows.users.searchsorted([user, user + 1]))]
