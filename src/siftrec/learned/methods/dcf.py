"""The double correction framework (He et al., KDD 2024).

A positive is judged by its damped loss over its last epochs, less a bound that gives rows that were
seldom kept a second chance. In epoch τ of E, counted from 1, for a row kept d − 1 times:

    damped = ln(1 + ℓ + ℓ²/2),    caution = variance · (1 − (τ − 1)/(E − 1))
    score  = mean damped loss − caution · (τ + caution · ln(2τ)/τ²) / (d + 1 − caution)

The positives that T-CE's rate would drop are those with the highest scores. The worst `relabel` of
them are trained on as negatives instead; under a pairwise loss, as reversed triples.

Departures from the released code, which never flips a label and keeps its history by place in the
shuffled epoch: labels are flipped, and history belongs to the training row.
"""

from math import log
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn.functional import softplus

from siftrec.common.options import Search
from siftrec.learned.batches import Batch
from siftrec.learned.losses import cross_entropy, logits
from siftrec.learned.methods.tce import TCE, share_of
from siftrec.learned.run import Run


class DCF(TCE):
    """DCF: drops positives by their loss over several epochs, and relabels the worst."""

    class Config(TCE.Config):
        window: PositiveInt = 3
        """Epochs over which a row's loss is averaged."""
        variance: float = Field(1e-4, ge=0, lt=1)
        """The size of the second chance for rows that are often dropped."""
        relabel: Annotated[float, Field(ge=0, le=1), Search(0, 0.3)] = 0.05
        """The share of the dropped rows that become negatives."""

    relative_cost = 1.6
    recent: Tensor
    times_kept: Tensor

    def __init__(self, config: Config, run: Run) -> None:
        super().__init__(config, run)
        self.register_buffer("recent", torch.zeros(len(run.train), config.window))
        self.register_buffer("times_kept", torch.zeros(len(run.train)))

    def loss(self, batch: Batch) -> Tensor:
        scores = logits(self.run.model, batch)
        positives = batch.labels.nonzero()[:, 0]
        rows = batch.rows.index_select(0, positives)
        losses = softplus(-scores.detach().index_select(0, positives))
        damped = losses.addcmul(losses, losses, value=0.5).log1p_()
        self.recent[:, self.run.epoch % self.config.window].index_copy_(0, rows, damped)

        n_dropped = min(share_of(batch.size, self.rate), len(rows))
        n_flipped = min(share_of(batch.size, self.rate * self.config.relabel), n_dropped)
        worst, among_positives = self.score(rows).topk(n_dropped, sorted=False)
        dropped = positives.index_select(0, among_positives)
        flipped = dropped.index_select(0, worst.topk(n_flipped, sorted=False).indices)

        labels = batch.labels.index_fill(0, dropped, 0)
        self.times_kept.index_add_(0, rows, labels.index_select(0, positives))
        weights = torch.full_like(labels, share := 1 / max(batch.size - n_dropped + n_flipped, 1))
        weights.index_fill_(0, dropped, 0).index_fill_(0, flipped, share)
        return cross_entropy(scores, labels).dot(weights)

    def score(self, rows: Tensor) -> Tensor:
        epoch, planned = self.run.epoch + 1, self.run.planned_epochs
        caution = self.config.variance * max(1 - (epoch - 1) / max(planned - 1, 1), 0)
        bound = caution * (epoch + caution * log(2 * epoch) / epoch**2)
        mean = self.recent.index_select(0, rows).sum(1) / min(epoch, self.config.window)
        return mean - bound / (self.times_kept.index_select(0, rows) + (2 - caution))

    def suspicion(self) -> Tensor:
        return self.recent.sum(1)
