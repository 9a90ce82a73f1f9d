"""Personalised loss distribution (Zhang et al., WWW 2025).

Losses are compared only within a user. Each sample draws a user uniformly, a negative, and a few of
the user's rows, and trains on one of those rows, picked with a chance ∝ exp(−ℓ / temperature).
During the model's warm-up the pick is uniform.

The paper is written for BPR. With a pointwise loss, ℓ is the row's cross-entropy, and the row and
the negative become two labelled samples. Drawing users uniformly changes results by itself, so the
control does that too, with one candidate.
"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat
from torch import Tensor

from siftrec.common.compiled import compiled
from siftrec.common.options import Options, Search
from siftrec.core.batches import Batch
from siftrec.core.component import Spec
from siftrec.core.losses import measured_losses
from siftrec.core.method import Method
from siftrec.core.sampling import unseen_items
from siftrec.data.interactions import Indices


class PLD(Method):
    """PLD: among a few of a user's positives, prefers the one with the lowest loss."""

    class Config(Options):
        candidates: Annotated[int, Field(ge=1, le=100), Search(2, 10)] = 5
        """Rows drawn for each sample."""
        temperature: Annotated[PositiveFloat, Search(0.02, 2, log=True)] = 1
        """The lower, the more surely the lowest loss is picked."""

    needs_rows = True

    @classmethod
    def control(cls, config: Config) -> Spec[Method] | None:
        return Spec.of(cls, candidates=1, temperature=1) if config.candidates > 1 else None

    def batches(self) -> Iterator[Batch]:
        run, model, rng = self.run, self.run.model, self.run.random("batches")
        train, pairwise = run.train, model.config.loss == "pairwise"
        eligible = np.flatnonzero((train.user_counts > 0) & (train.user_counts < train.n_items))
        users = rng.choice(eligible, len(train) * model.config.negatives * bool(len(eligible)))
        draws = rng.random((len(users), self.config.candidates))
        arrays = (
            users,
            _candidate_rows(users, train.offsets, draws),
            unseen_items(users, train, rng),
        )
        size = model.config.batch_size if pairwise else max(model.config.batch_size // 2, 1)
        pieces = [torch.from_numpy(array).to(model.device).split(size) for array in arrays]
        self.items = torch.from_numpy(train.items).to(model.device)
        for users, candidates, negatives in zip(*pieces, strict=True) if len(eligible) else ():
            against = negatives if pairwise else None
            batch = self.positives(users, self.pick(users, candidates, against), against)
            if not pairwise:
                unliked = Batch(users, negatives, torch.full_like(users, -1), 1 - batch.labels)
                batch = Batch.joined([batch, unliked])
            yield batch

    def pick(self, users: Tensor, candidates: Tensor, negatives: Tensor | None) -> Tensor:
        count = candidates.shape[1]
        if count == 1 or self.run.step < self.run.warmup_steps:
            return candidates[:, 0]
        against = None if negatives is None else negatives.repeat_interleave(count)
        trial = self.positives(users.repeat_interleave(count), candidates.flatten(), against)
        losses = measured_losses(self.run.model, trial).view(-1, count)
        chances = (-losses / self.config.temperature).softmax(1).nan_to_num(1)  # If diverged.
        return candidates.gather(1, chances.multinomial(1))[:, 0]

    def positives(self, users: Tensor, rows: Tensor, negatives: Tensor | None) -> Batch:
        return Batch(users, self.items[rows], rows, torch.ones_like(rows).float(), negatives)


@compiled
def _candidate_rows(users: Indices, offsets: Indices, draws: NDArray[np.float64]) -> Indices:
    """Rows of each user, in a random order, without repeats if the user has enough."""
    count = draws.shape[1]
    rows, order = np.empty(draws.shape, np.int64), np.arange(offsets[-1])
    for slot, user in enumerate(users):
        start, size = offsets[user], offsets[user + 1] - offsets[user]
        for place in range(count):
            if size < count:
                rows[slot, place] = start + int(draws[slot, place] * size)
            else:  # The first steps of a Fisher-Yates shuffle.
                here, other = (
                    start + place,
                    start + place + int(draws[slot, place] * (size - place)),
                )
                order[here], order[other] = order[other], order[here]
                rows[slot, place] = order[here]
    return rows
