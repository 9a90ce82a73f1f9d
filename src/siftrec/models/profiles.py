"""Items that are reviewed in the same terms as the user's own.

An item's profile is the TF-IDF of the terms in its reviews, reduced by latent semantic analysis. A
user's score for j is the sum of its cosines with their items, times (users of j)^popularity. Terms
are the words of any text, and the aspects and opinions of any mentions.
"""

import re
from collections.abc import Iterator
from itertools import repeat
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import norm

from siftrec.common.options import Search
from siftrec.data.interactions import Interactions
from siftrec.data.mentions import Mention
from siftrec.models.estimator import NEEDS_REVIEWS
from siftrec.models.svd import SVD, factorising_seconds, main_directions, sparse_product
from siftrec.models.weighting import ItemToItem
from siftrec.scoring.scorers import LowRank

MOST_TERMS = 20_000
WORD = re.compile(r"\w\w+")

_counted: WeakKeyDictionary[Interactions, csr_array] = WeakKeyDictionary()


class Profiles(ItemToItem):
    """Items whose reviews are like those of the user's items. Weak alone; useful in a blend."""

    class Config(ItemToItem.Config):
        dim: Annotated[PositiveInt, Search(16, 512, log=True)] = 128
        """The size of a profile."""
        popularity: Annotated[NonNegativeFloat, Search(0, 0.5)] = 0.1
        """How much popular items are favoured."""

    needs_shared_items = False

    @classmethod
    def prepared(cls, train: Interactions) -> Interactions:
        return train

    @classmethod
    def obstacle(cls, config: ItemToItem.Config, train: Interactions) -> str | None:
        if train.texts is None and train.mentions is None:
            return NEEDS_REVIEWS
        if not term_counts(train).nnz:
            return "no two items' reviews have a term in common"
        return super().obstacle(config, train)

    def solve(self) -> LowRank:
        terms = term_counts(self.rows).copy()
        rarity = 1 + np.log((1 + terms.shape[0]) / (1 + np.bincount(terms.indices)))
        terms.data = (1 + np.log(terms.data)) * rarity[terms.indices]
        terms = diags_array(1 / norm(terms, axis=1).clip(1e-12)) @ terms
        directions = main_directions(terms, self.config.dim, self.threads)
        profiles = sparse_product(terms, directions, self.threads)
        profiles /= np.linalg.norm(profiles, axis=1, keepdims=True).clip(1e-12)
        favour = self.evidence().sum(0) ** self.config.popularity
        return LowRank(self.weighting, profiles, np.ascontiguousarray(profiles.T) * favour)

    @classmethod
    def memory(cls, config: Any, train: Interactions) -> float:
        return SVD.memory(config, train)

    @classmethod
    def seconds(cls, config: Config, train: Interactions) -> float:
        terms = term_counts(train)
        return factorising_seconds(terms.nnz, sum(terms.shape), config.dim)

    @staticmethod
    def reading_seconds(train: Interactions) -> float:
        """Counting the terms of the reviews, which is done once for any options."""
        letters = 0 if train.texts is None else sum(map(len, train.texts))
        mentions = 0 if train.mentions is None else sum(map(len, train.mentions))
        return 3e-6 * len(train) + 1e-7 * letters + 1.5e-6 * mentions


def term_counts(rows: Interactions) -> csr_array:
    """Items × terms: how many reviews have the term, for the commonest that two items share."""
    if rows not in _counted:
        numbers: dict[str, int] = {}
        texts = repeat("") if rows.texts is None else rows.texts
        mentions = repeat((), len(rows)) if rows.mentions is None else rows.mentions
        reviews = [
            np.array([numbers.setdefault(t, len(numbers)) for t in dict.fromkeys(terms)], np.int32)
            for terms in map(_terms, texts, mentions)
        ]
        cells = rows.items.repeat([len(review) for review in reviews]), np.concatenate(reviews)
        shape = rows.n_items, len(numbers)
        counts = csr_array((np.ones(len(cells[0]), np.float32), cells), shape)
        spread = np.bincount(counts.indices, minlength=len(numbers))
        commonest = np.argsort(-spread, kind="stable")[:MOST_TERMS]
        _counted[rows] = counts[:, commonest[spread[commonest] > 1]]
    return _counted[rows]


def _terms(text: str, mentions: tuple[Mention, ...]) -> Iterator[str]:
    yield from WORD.findall(text.lower())
    for aspect, opinion, _ in mentions:
        yield from (aspect, opinion, f"{opinion} {aspect}") if opinion else (aspect,)
