"""Estimated seconds on one core. A clock would make the search depend on the machine's load."""

from typing import Any

from siftrec.common.component import Spec
from siftrec.data.interactions import Interactions
from siftrec.learned.model import Learned
from siftrec.learned.training.validation import FEWEST_USERS, USERS_ACROSS_MODELS
from siftrec.models.ease import EASE
from siftrec.models.itemknn import ItemKNN, most_neighbours
from siftrec.models.profiles import Profiles, term_counts
from siftrec.models.svd import SVD

SHORTEST_BUDGET = 10
SCORES_A_SECOND = 1.5e6  # of the budget, in one ranking of the validation users


def default_budget(train: Interactions) -> float:
    return max(60 * (len(train) / 100_000) ** 0.75, SHORTEST_BUDGET)


def users_within(budget: float, train: Interactions) -> int:
    """How many validation users to rank for each candidate."""
    return int(
        min(max(SCORES_A_SECOND * budget / train.n_items, FEWEST_USERS), USERS_ACROSS_MODELS)
    )


def most_memory(train: Interactions) -> float:
    """Bytes for the pool that blends are tried in, and for the three EASEs that may be held."""
    square = EASE.memory(EASE.Config(), train) if train.n_items <= EASE.practical_items else 0
    return 3 * square + 40_000 * min(train.n_users, USERS_ACROSS_MODELS)


def solving(model: Spec[Any], train: Interactions) -> float:
    config, rows, items = model.config, len(train), train.n_items
    pairs = float((train.user_counts.astype(float) ** 2).sum())
    if issubclass(model.cls, Learned):
        ranked = min(max(FEWEST_USERS * items, 200 * rows), train.n_users * items)
        epoch = 0.002 + 1.5e-6 * rows + 1.5e-6 * (train.n_users + items)
        return config.epochs * (epoch + 4e-9 * ranked / config.eval_every)
    if model.cls is EASE:
        return 9e-12 * items**3 + 2e-8 * items**2 + 3e-9 * pairs
    if model.cls is ItemKNN:
        return 1e-6 * rows + 1e-5 * items + 3e-9 * pairs + 2e-8 * most_neighbours(train).sum()
    if model.cls is SVD:
        return 2e-7 * rows + _factorising(rows, train.n_users + items, config.dim)
    if model.cls is Profiles:
        terms = term_counts(train)
        return _factorising(terms.nnz, sum(terms.shape), config.dim)
    return 2e-7 * rows


def ranking(model: Spec[Any], train: Interactions, users: int) -> float:
    history = len(train) / train.n_users
    a_score = (
        1.5e-9 + 2e-11 * getattr(model.config, "dim", 0) + 1e-10 * history * (model.cls is EASE)
    )
    votes = 1.5e-9 * history * getattr(model.config, "neighbours", 0)
    return 0.005 + 2e-7 * len(train) + users * (1e-5 + votes + a_score * train.n_items)


def reading(train: Interactions) -> float:
    """Counting the terms of the reviews, which is done once."""
    letters = 0 if train.texts is None else sum(map(len, train.texts))
    mentions = 0 if train.mentions is None else sum(map(len, train.mentions))
    return 3e-6 * len(train) + 1e-7 * letters + 1.5e-6 * mentions


def _factorising(entries: int, sides: int, dim: int) -> float:
    return (dim + 10) * (4e-9 * entries + sides * (1.5e-7 + 3e-10 * dim))
