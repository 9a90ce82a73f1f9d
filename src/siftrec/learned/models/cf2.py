"""The scorer of CF2 (Xiong et al., CIKM 2021), with its four ways to merge a user and an item.

With m the merge, from `cf2_merges`, of a and b, the scaled rows of A and B:

    score = user · item + Σ m + v · ReLU(m·W_h + c)

H and AT are the paper's. The id embeddings and the single hidden layer are from the authors' code,
which also feeds user ⊙ item to that layer; here it would undo their penalty. We add the term Σ m
and the two dropouts, and leave a pair's own review out of a and b. Without these the network
memorises the training pairs, or takes over what the ids do better.
"""

from functools import reduce
from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from siftrec.common.options import Search
from siftrec.data.interactions import Interactions
from siftrec.learned.aspects import Attends, Entries
from siftrec.learned.batches import Batch
from siftrec.learned.kernels.dense import matmul
from siftrec.learned.model import LearningRate, LossKind
from siftrec.learned.models.cf2_merges import Attentive, Merge, Product, Sum
from siftrec.learned.scorer import ScoreFunction
from siftrec.learned.table import Table
from siftrec.reviews.matrices import TOP

PAIRS_AT_ONCE = 2**17
SMALL_DATA_ROWS = 80_000


class CF2(Attends):
    class Config(Attends.Config):
        dim: PositiveInt = 64
        """The size of an id embedding."""
        ids: bool = True
        """Whether to use id embeddings, as the authors' code does, or aspects alone."""
        aspect_dim: PositiveInt = 32
        """The size of a merge."""
        hidden: PositiveInt = 8
        """The hidden units. Ranking takes time in proportion."""
        l2: Annotated[NonNegativeFloat, Search(3e-3, 0.2, log=True)] = 0.03
        """The penalty on the id embeddings in each sample."""
        scale_l2: bool = True
        """Raise l2, up to threefold, on under 80,000 rows, which the ids would learn by heart."""
        aspect_l2: Annotated[NonNegativeFloat, Search(1e-4, 1e-2, log=True)] = 0.0005
        """The penalty on the weights of the merge and of the network."""
        dropout: float = Field(0.5, ge=0, le=0.95)
        """The share of a's and b's cells that a training step leaves out."""
        branch_dropout: float = Field(0.75, ge=0, le=0.95)
        """The share of training samples that are scored by their ids alone."""
        loss: LossKind = "pairwise"
        learning_rate: LearningRate = 0.01
        batch_size: PositiveInt = 4096
        eval_every: PositiveInt = 5

    merged_by: ClassVar[tuple[type[Merge], ...]]
    epoch_cost = 4
    scores_per_row = 100
    patience_steps = 300

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        if config.ids:
            self.users = Table(train.n_users, config.dim, scale=0.01)
            self.items = Table(train.n_items, config.dim, scale=0.01)
        n_aspects = len(self.aspects.names)
        self.merges: Any = nn.ModuleList(
            merge(n_aspects, config.aspect_dim) for merge in self.merged_by
        )
        size = config.aspect_dim * len(self.merges)
        self.first = nn.Parameter(torch.randn(size, config.hidden) * 0.1)
        self.shift = nn.Parameter(torch.zeros(config.hidden))
        self.last = nn.Parameter(torch.randn(config.hidden) * 0.1)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        return self._score_observed(users, items)[0]

    def margins(self, users: Tensor, items: Tensor, negatives: Tensor) -> Tensor:
        scores = self._score_observed(users, items, negatives)
        return scores[0] - scores[1]

    def score_with(
        self, users: Tensor, attention: Entries, items: Tensor, quality: Entries
    ) -> Tensor:
        return self._score_ids(users, items) + self._score_aspects(attention, quality)

    def penalty(self, batch: Batch) -> Tensor:
        weights = [w for w in self.merges.parameters() if w.ndim > 1] + [self.first, self.last]
        total = self.config.aspect_l2 * sum(weight.square().sum() for weight in weights)
        if self.config.ids:
            shortfall = (SMALL_DATA_ROWS / len(self.history)) ** 0.5 if self.config.scale_l2 else 1
            l2 = self.config.l2 * min(max(shortfall, 1), 3)
            total = total + l2 * batch.mean_square(self.users, self.items)
        return total

    def ranker(self) -> ScoreFunction:
        n_users, n_items = self.history.n_users, self.history.n_items
        a = self._scale(self.attention(torch.arange(n_users)))
        b = self._scale(self.quality(torch.arange(n_items)))
        weights = self._first_layer().chunk(len(self.merges))
        first, *others = (m.layer(a, b, w) for m, w in zip(self.merges, weights, strict=True))

        def network(users: Tensor) -> Tensor:
            outputs = reduce(Tensor.add_, (layer(users) for layer in others), first(users))
            return self._head(outputs.flatten(1)).view(len(users), -1)

        def rank(users: Tensor) -> Tensor:
            users = users.to(self.device)
            scores = torch.cat([network(few) for few in users.split(PAIRS_AT_ONCE // n_items or 1)])
            if self.config.ids:
                scores += matmul(self.users()[users], self.items().T)
            return scores

        return rank

    def _score_observed(self, users: Tensor, *items: Tensor) -> Tensor:
        """Return a row of scores for each of `items`, leaving out the first row's own reviews."""
        every, config, size = torch.stack(items), self.config, len(users)
        scores = self._score_ids(users, every.view(-1))
        drop = config.dropout if self.training else 0
        skipped = int(size * config.branch_dropout) if self.training and config.ids else 0
        read = (torch.randperm(size)[skipped:] if skipped else torch.arange(size)).to(users.device)
        users, every = users[read], every[:, read]
        without = torch.full_like(every, -1)
        without[0] = self.own_rows(users, every[0])
        attention = self.attention(users, self.one_row_each(users, every[0], without[0]), drop)
        quality = self.quality(every.flatten(), without.flatten(), drop)
        by_aspects = self._score_aspects(attention, quality, drop)
        return scores.index_add(1, read, by_aspects, alpha=size / len(read))

    def _score_ids(self, users: Tensor, items: Tensor) -> Tensor:
        if not self.config.ids:
            return self.last.new_zeros(len(items) // len(users), len(users))
        return (self.users(users) * self.items(items).unflatten(0, (-1, len(users)))).sum(2)

    def _score_aspects(self, attention: Entries, quality: Entries, drop: float = 0) -> Tensor:
        a, b = self._scale(attention, drop), self._scale(quality, drop)
        merged = torch.cat([merge(a, b) for merge in self.merges], 2)
        outputs = matmul(merged.flatten(0, 1), self._first_layer())
        return self._head(outputs.T).view(merged.shape[:2])

    def _scale(self, entries: Entries, drop: float = 0) -> Entries:
        """Scale to 0–1, so that an empty cell stays 0. Imputed matrices are scaled to ±1."""
        zero = TOP / 2 if self.config.impute else 0
        return entries._replace(values=(entries.values - zero) / ((TOP - zero) * (1 - drop)))

    def _first_layer(self) -> Tensor:
        """Return W_h after a column of ones, which computes Σ m."""
        return nn.functional.pad(self.first, (1, 0), value=1)

    def _head(self, outputs: Tensor) -> Tensor:
        hidden = (outputs[1:] + self.shift[:, None]).relu_()
        return outputs[0].addmv(hidden.T, self.last)


class CF2P(CF2):
    """CF2's scorer of aspects, merging a user and an item by their product."""

    name = "cf2-p"
    merged_by = (Product,)


class CF2A(CF2):
    """CF2's scorer of aspects, merging a user and an item by their sum."""

    name = "cf2-a"
    merged_by = (Sum,)


class CF2H(CF2):
    """CF2's scorer of aspects, with both the product and the sum."""

    name = "cf2-h"
    merged_by = (Product, Sum)


class CF2AT(CF2):
    """CF2's scorer of aspects, attending to those that matter to both the user and the item."""

    name = "cf2-at"
    merged_by = (Attentive,)
