"""Denoising with cross-model agreement (Wang et al., WWW 2022).

Whether a user likes an item is hidden. The model gives its probability f, and a factorisation gives
a second opinion g. Two more give the chance of a click without liking, h₀, and with it, h₁. Every
sample's loss has the disagreement α·KL(g‖f) + (1 − α)·KL(f‖g), and alternate steps add:

                                a click                          a sampled negative
    even steps, taking h₁ = 1   −(1 − f)·ln h₀                   −(1 − f)·ln(1 − h₀) + C₁·f
    odd steps, taking h₀ = 0    −f·ln h₁ + C₂·(1 − f)            −f·ln(1 − h₁)

The loss is the mean over clicks plus the mean over negatives. Departures from the released code:
negatives are never training pairs, the alternation starts at once, and items are ranked by logit.

The costs are linear in f, so they push logits outwards without limit and have no slope once σ has
saturated. At the paper's costs MPCN, whose weights all pairs share, soon stops learning.
"""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from siftrec.common.options import Options, Search
from siftrec.data.interactions import Interactions
from siftrec.learned.batches import Batch
from siftrec.learned.kernels.optimiser import Optimiser, adam
from siftrec.learned.method import Method
from siftrec.learned.run import Phase, Run
from siftrec.learned.table import Table, products

DIM = 32
Cost = Annotated[NonNegativeFloat, Search(0.1, 1000, log=True)]


class Factorisation(nn.Module):
    def __init__(self, train: Interactions) -> None:
        super().__init__()
        self.users, self.items = Table(train.n_users, DIM, 0.01), Table(train.n_items, DIM, 0.01)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        return products(self.users, self.items, users, items)


class DeCA(Method):
    """DeCA: trusts what the model and a second one, trained beside it, agree on."""

    class Config(Options):
        negative_cost: Cost = 1000
        """What liking a sampled negative costs (the paper's C1)."""
        positive_cost: Cost = 1000
        """What disliking a click costs (the paper's C2)."""
        direction: Annotated[float, Field(ge=0, le=1), Search(0, 1)] = 1
        """The share of the disagreement that is measured from the second opinion (alpha)."""
        l2: NonNegativeFloat = 0
        """Weight decay on the model, times the number of users (lambda)."""

    relative_cost = 3.9
    needs_loss = "pointwise"

    def __init__(self, config: Config, run: Run) -> None:
        super().__init__(config, run)
        self.second = self.second_model()
        self.click_if_disliked = Factorisation(run.train)
        self.click_if_liked = Factorisation(run.train)

    def second_model(self) -> nn.Module:
        return Factorisation(self.run.train)

    def second_opinion(self, batch: Batch) -> Tensor:
        return self.second(batch.users, batch.items).sigmoid()

    def begin(self, phase: Phase) -> None:
        model = self.run.model
        self.optimisers = [self.make_optimiser(model), adam(self, model.config.learning_rate)]

    def make_optimiser(self, module: nn.Module) -> Optimiser:
        config = self.run.model.config
        decay = config.weight_decay + self.config.l2 / self.run.train.n_users
        return adam(module, config.learning_rate, decay)

    def loss(self, batch: Batch) -> Tensor:
        liked = self.run.model(batch.users, batch.items).sigmoid()
        is_even = self.run.step % 2 == 0
        clicks = self.click_if_disliked if is_even else self.click_if_liked
        signs = 2 * batch.labels - 1
        log_likelihood = _log((signs * clicks(batch.users, batch.items)).sigmoid())
        if is_even:
            cost = self.config.negative_cost * (1 - batch.labels)
            losses = liked * (cost + log_likelihood) - log_likelihood
        else:
            cost = self.config.positive_cost * batch.labels
            losses = cost - liked * (cost + log_likelihood)
        disagreement = self.disagreement(liked, self.second_opinion(batch))
        return mean_of_each_label(losses + disagreement, batch.labels)

    def disagreement(self, first: Tensor, second: Tensor) -> Tensor:
        first, second = torch.stack([first, 1 - first]), torch.stack([second, 1 - second])
        # KL(g‖f) weights ln g − ln f by g, and KL(f‖g) weights it by −f.
        weights = torch.lerp(-first, second, self.config.direction)
        return (weights * (_log(second) - _log(first))).sum(0)


def mean_of_each_label(losses: Tensor, labels: Tensor) -> Tensor:
    """Add the mean loss of the positives to that of the negatives."""
    positives = labels.sum()
    return losses.dot(torch.where(labels > 0, positives, len(labels) - positives).reciprocal())


def _log(probability: Tensor) -> Tensor:
    return (probability + 1e-5).log()
