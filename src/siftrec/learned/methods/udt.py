"""Unified denoising training (Chua et al., RecSys 2024).

After each epoch users are ranked by mean loss. From the lowest to the highest, their temperature T
and weight ω each run evenly between two values. In the next epoch

    a negative of u has the weight ω,    a positive ω · (rows of u) · softmax over u's rows(−ℓ / T)

The first two epochs are unweighted. A model that takes whole users has all of a user's losses in
one step, so there the softmax uses that step's, and half the user's samples stand for their rows.

Departures from the released code, which counts one sample of each user in a batch: every sample
counts, and users without rows are not ranked.
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from siftrec.common.options import Options, Search
from siftrec.learned.batches import Batch
from siftrec.learned.kernels.sparse import group_reduce
from siftrec.learned.losses import sample_losses
from siftrec.learned.method import Method
from siftrec.learned.run import Run

UNWEIGHTED_EPOCHS = 2


class UDT(Method):
    """UDT: users with a high loss count less, and so do each user's high-loss positives."""

    class Config(Options):
        easy_temperature: Annotated[PositiveFloat, Search(0.05, 5, log=True)] = 1
        """The softmax's temperature for the user with the lowest loss."""
        hard_temperature: Annotated[PositiveFloat, Search(0.05, 5, log=True)] = 2
        """The softmax's temperature for the user with the highest loss."""
        easy_weight: PositiveFloat = 0.5
        """The weight of the user with the lowest loss."""
        hard_weight: Annotated[NonNegativeFloat, Search(0, 0.5)] = 0.25
        """The weight of the user with the highest loss."""

    relative_cost = 1.3
    row_losses: Tensor
    row_weights: Tensor
    user_losses: Tensor
    user_samples: Tensor
    user_weights: Tensor
    temperatures: Tensor

    def __init__(self, config: Config, run: Run) -> None:
        super().__init__(config, run)
        # Negatives have the row number −1, so they write to one spare row at the end.
        n_rows, n_users = len(run.train) + 1, run.train.n_users
        self.register_buffer("row_losses", torch.zeros(n_rows))
        self.register_buffer("row_weights", torch.ones(n_rows))
        self.register_buffer("user_losses", torch.zeros(n_users))
        self.register_buffer("user_samples", torch.zeros(n_users))
        self.register_buffer("user_weights", torch.ones(n_users))
        self.register_buffer("temperatures", torch.ones(n_users))

    def loss(self, batch: Batch) -> Tensor:
        losses = sample_losses(self.run.model, batch)
        measured = losses.detach()
        self.row_losses.put_(batch.rows, measured)
        self.user_losses.index_add_(0, batch.users, measured)
        self.user_samples.index_add_(0, batch.users, torch.ones_like(measured))
        if self.run.epoch < UNWEIGHTED_EPOCHS:
            return losses.mean()
        if self.run.model.unit == "users":
            positive = batch.labels.nonzero()[:, 0]
            users = batch.users[positive]
            shares = self.shares(measured[positive], users) * self.user_samples[users] / 2
            within_user = torch.ones_like(measured).index_copy_(0, positive, shares)
        else:
            within_user = self.row_weights.take(batch.rows)
        return losses.dot(within_user * self.user_weights.index_select(0, batch.users)) / batch.size

    def end_epoch(self) -> None:
        config, train, device = self.config, self.run.train, self.run.model.device
        active = self.user_samples.nonzero()[:, 0]
        ranked = active[(self.user_losses / self.user_samples)[active].argsort(stable=True)]
        places = torch.linspace(0, 1, len(ranked), device=device)
        self.temperatures[ranked] = _interpolate(
            config.easy_temperature, config.hard_temperature, places
        )
        self.user_weights[ranked] = _interpolate(config.easy_weight, config.hard_weight, places)
        self.user_losses.zero_()
        self.user_samples.zero_()
        if self.run.model.unit == "rows":
            users = torch.from_numpy(train.users).to(device)
            counts = torch.from_numpy(train.user_counts).to(device)
            self.row_weights[:-1] = self.shares(self.row_losses[:-1], users) * counts[users]

    def shares(self, losses: Tensor, users: Tensor) -> Tensor:
        """Compute each positive's share of its user's weight."""
        logits, n_users = -losses / self.temperatures[users], len(self.temperatures)
        exponentials = (logits - group_reduce(logits, users, n_users, "amax")).exp()
        return exponentials / group_reduce(exponentials, users, n_users, "sum")


def _interpolate(start: float, end: float, places: Tensor) -> Tensor:
    return start + (end - start) * places
