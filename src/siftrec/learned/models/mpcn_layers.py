"""MPCN's pointer. Words and reviews are numbered from 1, and 0 is padding."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag, gumbel_softmax, one_hot, pad

from siftrec.learned.kernels.dense import matmul, xavier_layer
from siftrec.learned.kernels.sparse import entry_dots, entry_sums

TEMPERATURE = 0.5
MASKED = -1e4
"""The logit of padding. It is finite, since a side may be all padding."""

Sides = list[Tensor]
"""Two tensors: one for the users and one for the items."""


class Corpus(NamedTuple):
    words: Tensor
    """Each word's vector. Padding's is zero."""
    texts: Tensor
    """Each review's word numbers."""
    reviews: Tensor
    """Each review's vector."""


class Pointer(nn.Module):
    """Picks a review on each side, and averages its words by their affinity with the other's."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.review_layer, self.review_matrix = xavier_layer(dim, dim), xavier(dim, dim)
        self.word_layer, self.word_matrix = xavier_layer(dim, dim), xavier(dim, dim)

    def forward(self, corpus: Corpus, slots: Sides) -> Sides:
        """Compute both sides' vectors for the pairs that have these reviews."""
        left, right = map(embedding, slots, self._keys(corpus.reviews))
        padding = [MASKED * (side == 0) for side in slots]
        affinity = left @ right.mT + padding[0][:, :, None] + padding[1][:, None]
        picks = [self._pick(affinity.max(axis).values) for axis in (2, 1)]
        vectors, masks = zip(*map(_gather_picked_words, [corpus] * 2, slots, picks), strict=True)
        features = [self.word_layer(side).relu() for side in vectors]
        means = map(_weighted_sums, features, (mask / _lengths(mask) for mask in masks))
        weights = [
            entry_dots(query, side, *_cell_indices(mask))
            .view_as(mask)
            .masked_fill(~mask, MASKED)
            .softmax(1)
            for query, side, mask in zip(self._queries(*means), features, masks, strict=True)
        ]
        return list(map(_weighted_sums, vectors, weights))

    def against_all(self, corpus: Corpus, item_slots: Tensor) -> Callable[[Tensor], Sides]:
        """Make an inference `forward` that pairs one user's unpadded reviews with every item."""
        words, texts, reviews = corpus
        (left, right), features = self._keys(reviews), self.word_layer(words).relu()
        means = sums(features, texts) / _lengths(texts > 0)
        for_users, for_items = self._queries(means, means)
        right, by_word = right.T.contiguous(), features.T.contiguous()
        items = torch.arange(len(item_slots), device=words.device)

        def average(picked: Tensor, logits: Tensor) -> Tensor:
            weights = logits.view_as(picked).masked_fill_(picked == 0, MASKED).softmax(1)
            return embedding_bag(picked, words, mode="sum", per_sample_weights=weights)

        def point(own: Tensor) -> Sides:
            # The two picks are the row and the column of the largest affinity.
            affinity = matmul(left[own], right)
            best = affinity.amax(0)
            best[0] = MASKED
            theirs = item_slots[items, _look_up(best, item_slots).argmax(1)]
            mine = affinity.T.index_select(0, theirs).argmax(1)
            # A user has few reviews, so products give the logits for all, and one is looked up.
            my_words, their_words = texts[own], _look_up(texts, theirs)
            my_logits = matmul(_look_up(for_users, theirs), features[my_words.flatten()].T)
            my_logits = _look_up(my_logits.view(-1, texts.shape[1]), items * len(own) + mine)
            their_logits = matmul(for_items[own], by_word).view(-1)
            their_logits = _look_up(their_logits, mine[:, None] * len(words) + their_words)
            return [
                average(_look_up(my_words, mine), my_logits),
                average(their_words, their_logits),
            ]

        return point

    def _keys(self, reviews: Tensor) -> Sides:
        """Compute φ(z)·M and φ(z). They are zero for padding, so an empty side favours none."""
        keys = pad(self.review_layer(reviews[1:]).relu(), (0, 0, 1, 0))
        return [matmul(keys, self.review_matrix), keys]

    def _queries(self, user_means: Tensor, item_means: Tensor) -> Sides:
        """A word's mean affinity with the other side's words is its φ times its side's query."""
        return [matmul(item_means, self.word_matrix.T), matmul(user_means, self.word_matrix)]

    def _pick(self, logits: Tensor) -> Tensor:
        if self.training:
            return gumbel_softmax(logits, TEMPERATURE, hard=True)
        return one_hot(logits.argmax(1), logits.shape[1]).float()


def sums(vectors: Tensor, table: Tensor) -> Tensor:
    """Sum the vectors that each row of `table` names, ignoring padding."""
    numbers = table.flatten()
    return entry_sums((numbers > 0).float(), vectors, _cell_indices(table)[0], numbers, len(table))


def xavier(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)))


def _gather_picked_words(corpus: Corpus, slots: Tensor, picks: Tensor) -> tuple[Tensor, Tensor]:
    """Return the flat word vectors of the picked reviews, and a mask of those not padding.

    They are sums over all of a side's reviews, weighted by `picks`, so that those get a gradient.
    """
    (pairs, places), length = slots.nonzero().T, corpus.texts.shape[1]
    rows = pairs[:, None] * length + torch.arange(length, device=slots.device)
    entries = rows.flatten(), _look_up(corpus.texts, slots[pairs, places]).flatten()
    weights = picks[pairs, places, None].expand(-1, length).flatten()
    picked = slots.gather(1, picks.argmax(1, keepdim=True))[:, 0]
    vectors = entry_sums(weights, corpus.words, *entries, len(slots) * length)
    return vectors, corpus.texts[picked] > 0


def _weighted_sums(vectors: Tensor, weights: Tensor) -> Tensor:
    return entry_sums(weights.flatten(), vectors, *_cell_indices(weights), len(weights))


def _cell_indices(table: Tensor) -> tuple[Tensor, Tensor]:
    """Return each cell's row, and its index in the flattened table."""
    rows = torch.arange(len(table), device=table.device)[:, None].expand_as(table)
    return rows.flatten(), torch.arange(table.numel(), device=table.device)


def _lengths(is_word: Tensor) -> Tensor:
    return is_word.sum(1, keepdim=True).clamp(min=1)


def _look_up(table: Tensor, numbers: Tensor) -> Tensor:
    """Compute `table[numbers]`, several times faster on a CPU."""
    return table.index_select(0, numbers.flatten()).unflatten(0, numbers.shape)
