"""Personalised loss distribution (Zhang et al., WWW 2025).

Losses are compared only within a user. Each sample draws a user uniformly, a negative, and a few of
the user's rows, and trains on one of those rows, picked with a chance ∝ exp(−ℓ / temperature).
During the model's warm-up the pick is uniform.

The paper is written for BPR. With a pointwise loss, ℓ is the row's cross-entropy, and the row and
the negative become two labelled samples. Drawing users uniformly changes results by itself, so the
control does that too, with one candidate. The only penalty is the model's own.
"""

from collections.abc import Iterator
from math import ceil
from typing import Annotated

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat
from torch import Tensor

from siftrec.common.compiled import compiled
from siftrec.common.component import Spec
from siftrec.common.options import Options, Search
from siftrec.data.interactions import Indices
from siftrec.data.sampling import unseen_items
from siftrec.learned.batches import Batch
from siftrec.learned.losses import detached_losses
from siftrec.learned.method import Method


class PLD(Method):
    """PLD: among a few of a user's positives, prefers the one with the lowest loss."""

    class Config(Options):
        candidates: Annotated[int, Field(ge=1, le=100), Search(2, 10)] = 5
        """Rows drawn for each sample."""
        temperature: Annotated[PositiveFloat, Search(0.02, 2, log=True)] = 1
        """The lower, the more surely the lowest loss is picked."""

    relative_cost = 3.5
    needs_rows = True

    @classmethod
    def control(cls, config: Config) -> Spec[Method] | None:
        return Spec.of(cls, candidates=1, temperature=1) if config.candidates > 1 else None

    def batches(self) -> Iterator[Batch]:
        model, train, rng = self.run.model, self.run.train, self.run.random("batches")
        eligible = np.flatnonzero((train.user_counts > 0) & (train.user_counts < train.n_items))
        if not len(eligible):
            return
        config, pairwise = model.config, model.config.loss == "pairwise"
        repeats, n_negatives = (config.negatives, 1) if pairwise else (1, config.negatives)
        users = rng.choice(eligible, len(train) * repeats)
        draws = rng.random((len(users), self.config.candidates))
        negatives = unseen_items(users.repeat(n_negatives), train, rng).reshape(-1, n_negatives)
        arrays = users, _candidate_rows(users, train.offsets, draws), negatives
        slots = ceil(config.batch_size / (1 if pairwise else 1 + n_negatives))
        pieces = [torch.from_numpy(array).to(model.device).split(slots) for array in arrays]
        self.items = torch.from_numpy(train.items).to(model.device)
        for piece in zip(*pieces, strict=True):
            yield self.make_batch(*piece)

    def make_batch(self, users: Tensor, candidates: Tensor, negatives: Tensor) -> Batch:
        items, owners = negatives.flatten(), users.repeat_interleave(negatives.shape[1])
        if self.run.model.config.loss == "pairwise":
            return self.positives(users, self.pick(users, candidates, items), items)
        unliked = Batch(owners, items, torch.full_like(items, -1), torch.zeros_like(items).float())
        return Batch.concatenate(
            [self.positives(users, self.pick(users, candidates, None), None), unliked]
        )

    def pick(self, users: Tensor, candidates: Tensor, negatives: Tensor | None) -> Tensor:
        count = candidates.shape[1]
        if count == 1 or self.run.step < self.run.warmup_steps:
            return candidates[:, 0]
        against = None if negatives is None else negatives.repeat_interleave(count)
        trial = self.positives(users.repeat_interleave(count), candidates.flatten(), against)
        losses = detached_losses(self.run.model, trial).view(-1, count)
        # A diverged run has NaN losses, and must go on until the loop reports it.
        chances = (-losses / self.config.temperature).softmax(1).nan_to_num(1)
        return candidates.gather(1, chances.multinomial(1))[:, 0]

    def positives(self, users: Tensor, rows: Tensor, negatives: Tensor | None) -> Batch:
        return Batch(users, self.items[rows], rows, torch.ones_like(rows).float(), negatives)


@compiled
def _candidate_rows(users: Indices, offsets: Indices, draws: NDArray[np.float64]) -> Indices:
    """Draw rows of each user at random, without replacement if the user has enough."""
    count = draws.shape[1]
    rows, order = np.empty(draws.shape, np.int64), np.arange(offsets[-1])
    for slot, user in enumerate(users):
        start, size = offsets[user], offsets[user + 1] - offsets[user]
        for place in range(count):
            if size < count:
                rows[slot, place] = start + int(draws[slot, place] * size)
            else:  # The first steps of a Fisher-Yates shuffle.
                here = start + place
                other = here + int(draws[slot, place] * (size - place))
                order[here], order[other] = order[other], order[here]
                rows[slot, place] = order[here]
    return rows
