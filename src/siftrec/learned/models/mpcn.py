"""Multi-pointer co-attention networks (Tay et al., KDD 2018).

A user or item is represented only by its reviews. With φ a dense ReLU layer:

1. A review is z = σ(W₁·s + b₁) ⊙ tanh(W₂·s + b₂), where s is the sum of its words' vectors.
2. Each pointer picks a review on each side, by the row and column maxima of φ(z)·M·φ(z′).
3. It averages each picked review's words, by the softmax of the row or column means of a second
   such affinity, between the words of the two.
4. A dense ReLU layer maps a side's averages and the sum of its reviews to one vector, and a
   factorisation machine scores the two sides' vectors.

While training, a pick is a straight-through Gumbel softmax; otherwise it is the largest.

Departures: BPR's loss replaces the squared error on stars, padding is masked, and gradients are not
clipped. Vectors have 32 numbers rather than 50, for speed. A pair's own review is left out of both
sides. So that the gap does not give a positive away, a side that has no such review loses a random
one while training.
"""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import dropout, pad

from siftrec.common.options import Search
from siftrec.data.interactions import Indices, Interactions
from siftrec.data.mentions import cells
from siftrec.learned.kernels.dense import matmul, xavier_layer
from siftrec.learned.model import Learned, LearningRate, LossKind
from siftrec.learned.models.mpcn_layers import Corpus, Pointer, Sides, sums, xavier
from siftrec.learned.scorer import ScoreFunction
from siftrec.reviews.words import WORD, numbered_words

FACTORS = 10


class MPCN(Learned):
    """MPCN: compares the words of the user's and the item's most alike reviews."""

    class Config(Learned.Config):
        dim: PositiveInt = 32
        """The size of a word's vector, and of every layer."""
        pointers: int = Field(1, ge=1, le=10)
        """How many pairs of reviews are compared."""
        reviews: int = Field(20, ge=2, le=1000)
        """The most reviews kept for a user or item."""
        words: int = Field(30, ge=1, le=1000)
        """How many of a review's first words are read."""
        vocabulary: PositiveInt = 10_000
        """How many of the most frequent words are known."""
        dropout: Annotated[float, Field(ge=0, lt=1), Search(0, 0.4)] = 0.2
        """The share of a review's and a side's numbers that are dropped while training."""
        weight_decay: Annotated[NonNegativeFloat, Search(1e-7, 1e-4, log=True)] = 1e-6
        loss: LossKind = "pairwise"
        learning_rate: LearningRate = 0.003
        batch_size: PositiveInt = 512
        planned_epochs: PositiveInt = 20
        patience: PositiveInt | None = 5

    epoch_cost = 230
    scores_per_row = 70

    texts: Tensor
    """The word numbers of each review. Review 0 is blank, and review n + 1 is row n's."""
    authors: Tensor
    subjects: Tensor
    user_reviews: Tensor
    item_reviews: Tensor

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        assert train.texts is not None
        texts, dim = numbered_words(["", *train.texts], config.words, config.vocabulary), config.dim
        rows = np.flatnonzero(texts[1:].any(1))
        for name, table in (
            ("texts", texts),
            ("authors", np.append(-1, train.users)),
            ("subjects", np.append(-1, train.items)),
            ("user_reviews", _assign_slots(rows, train.users, train.n_users, config.reviews)),
            ("item_reviews", _assign_slots(rows, train.items, train.n_items, config.reviews)),
        ):
            self.register_buffer(name, torch.from_numpy(table), persistent=False)
        self.word_vectors = nn.Parameter(torch.randn(int(texts.max()), dim) * 0.02)
        self.gate = xavier_layer(dim, 2 * dim)
        self.pointers: Any = nn.ModuleList(Pointer(dim) for _ in range(config.pointers))
        self.merge = xavier_layer((config.pointers + 1) * dim, dim)
        self.linear, self.factors = xavier_layer(2 * dim, 1), xavier(2 * dim, FACTORS)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        return self.scores(*self.sides(users, items))

    def margins(self, users: Tensor, items: Tensor, negatives: Tensor) -> Tensor:
        of_users, of_items = self.sides(users, items)
        of_both = torch.cat([of_items, self.sides(users, negatives)[1]])
        return torch.sub(*self.scores(of_users.repeat(2, 1), of_both).chunk(2))

    def sides(self, users: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
        """Select the user's reviews and the item's reviews from which each pair is scored."""
        of_users, of_items = self.user_reviews[users], self.item_reviews[items]
        return (
            self._leave_one_out(of_users, self.subjects[of_users] == items[:, None]),
            self._leave_one_out(of_items, self.authors[of_items] == users[:, None]),
        )

    def _leave_one_out(self, slots: Tensor, is_own: Tensor) -> Tensor:
        if not self.training:
            return slots.masked_fill(is_own, 0)
        priority = torch.rand_like(slots, dtype=torch.float) + (slots > 0) + is_own
        return slots.scatter(1, priority.argmax(1, keepdim=True), 0)

    def scores(self, of_users: Tensor, of_items: Tensor) -> Tensor:
        """Score the pairs that have these reviews."""
        # Each review is read once. Padding keeps its number, 0.
        needed, places = pad(torch.cat([of_users, of_items], 1), (1, 0)).unique(return_inverse=True)
        slots = places[:, 1:].split([of_users.shape[1], of_items.shape[1]], 1)
        corpus = self._encode(self.texts[needed])
        parts = [pointer(corpus, slots) for pointer in self.pointers]
        return self._head([*parts, [sums(corpus.reviews, side) for side in slots]])

    @torch.no_grad()
    def ranker(self) -> ScoreFunction:
        corpus = self._encode(self.texts)
        pointers = [pointer.against_all(corpus, self.item_reviews) for pointer in self.pointers]
        item_sums = sums(corpus.reviews, self.item_reviews)

        @torch.no_grad()
        def rank(slots: Tensor) -> Tensor:
            own = slots[: max(int(slots.count_nonzero()), 1)]
            user_sums = sums(corpus.reviews, own[None]).expand_as(item_sums)
            return self._head([*(point(own) for point in pointers), [user_sums, item_sums]])

        return lambda users: torch.stack([rank(slots) for slots in self.user_reviews[users]])

    def _encode(self, texts: Tensor) -> Corpus:
        words = pad(self.word_vectors, (0, 0, 1, 0))
        gate, content = self.gate(sums(words, texts)).chunk(2, 1)
        return Corpus(words, texts, self._dropout(gate.sigmoid() * content.tanh()))

    def _head(self, parts: list[Sides]) -> Tensor:
        merged = [self.merge(torch.cat(side, 1)).relu_() for side in zip(*parts, strict=True)]
        both = self._dropout(torch.cat(merged, 1))
        alone = both.square() @ self.factors.square().sum(1)
        return self.linear(both)[:, 0] + (matmul(both, self.factors).square().sum(1) - alone) / 2

    def _dropout(self, vectors: Tensor) -> Tensor:
        return dropout(vectors, self.config.dropout, self.training)

    def saved_rows(self) -> Interactions:
        """Replace each word by its number, so that the model is rebuilt without a vocabulary."""
        reviews = (
            " ".join(f"{word:09}" for word in row if word) for row in self.texts[1:].tolist()
        )
        return replace(self.history, texts=cells(reviews))

    @classmethod
    def prepared(cls, train: Interactions) -> Interactions:
        return replace(train, mentions=None)

    @classmethod
    def obstacle(cls, config: Config, train: Interactions) -> str | None:
        if train.texts is None or not any(map(WORD.search, train.texts)):
            return "it needs the text of reviews: name its column with --text-col"
        return None

    @classmethod
    def memory(cls, config: Config, train: Interactions) -> float:
        # This counts each review's words and vectors, and about 20 arrays of a step's picked words.
        per_row = 8 * config.words + 4 * config.dim * (4 + 5 * config.pointers)
        step = 20 * 4 * config.batch_size * config.pointers * config.words * config.dim
        return super().memory(config, train) + per_row * len(train) + step

    @classmethod
    def width(cls, config: Config) -> int:
        return 0


def _assign_slots(rows: Indices, owners: Indices, n_owners: int, most: int) -> Indices:
    """List each owner's first reviews among these rows, padded with the blank review."""
    rows = rows[np.argsort(owners[rows], kind="stable")]
    places = np.arange(len(rows)) - np.searchsorted(owners[rows], owners[rows])
    slots, kept = np.zeros((n_owners, min(places.max() + 1, most)), np.int64), places < most
    slots[owners[rows[kept]], places[kept]] = rows[kept] + 1
    return slots
