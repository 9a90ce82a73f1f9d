"""Bi-level optimisation for denoising (Wang et al., KDD 2023).

A small network gives each pair a weight w from its two embeddings. With ẑ = z/‖z‖, the model
descends the sum of three losses, the weights held constant:

    ranking    = mean softplus(w⁻·score⁻ − w⁺·score⁺)
    alignment  = mean w⁺·‖ẑ_user − ẑ_item‖²
    uniformity = ½ · (2·V(users) + V(positives) + V(negatives)) / 4,   V = ln mean exp(−2‖ẑ − ẑ′‖²)

Once an epoch the network takes a step that aligns the gradients of the first two losses.

Departures from the released code: each sample gets its own weight, and w⁺ always comes from the
user and the item. The control has the same three losses with every weight at 1.
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from siftrec.common.component import Spec
from siftrec.common.options import Options, Search
from siftrec.data.interactions import Interactions
from siftrec.learned.batches import Batch, with_negatives
from siftrec.learned.kernels.dense import Linear, matmul
from siftrec.learned.kernels.optimiser import adam
from siftrec.learned.method import Method
from siftrec.learned.model import Learned
from siftrec.learned.run import Phase, Run
from siftrec.learned.scorer import Embeds
from siftrec.learned.table import dense_gradients

HIDDEN = 64
TripleVectors = tuple[Tensor, Tensor, Tensor]
"""The embeddings of a batch's users, positives and negatives."""


class BOD(Method):
    """BOD: learns each pair's weight, so that two different losses agree."""

    class Config(Options):
        uniformity: Annotated[NonNegativeFloat, Search(0.05, 2, log=True)] = 0.5
        """The weight of the loss that spreads embeddings apart."""
        learns_weights: bool = True
        """Otherwise every weight is 1, as in the control."""

    relative_cost = 20
    needs_loss = "pairwise"
    needs_rows = True

    def __init__(self, config: Config, run: Run) -> None:
        super().__init__(config, run)
        assert isinstance(run.model, Embeds)
        self.embeddings = run.model.embeddings
        inputs = 2 * self.embeddings()[0].shape[1]
        self.weigher = nn.Sequential(
            Linear(inputs, HIDDEN),
            nn.ReLU(),
            Linear(HIDDEN, HIDDEN),
            Linear(HIDDEN, 1),
            nn.Sigmoid(),
        )

    @classmethod
    def obstacle(cls, model: Spec[Learned], train: Interactions) -> str | None:
        if not issubclass(model.cls, Embeds):
            return "it needs a score that is the dot product of two embeddings"
        return super().obstacle(model, train)

    @classmethod
    def control(cls, config: Config) -> Spec[Method] | None:
        unweighted = config.model_dump(exclude_unset=True) | {"learns_weights": False}
        return Spec.of(cls, **unweighted) if config.learns_weights else None

    def begin(self, phase: Phase) -> None:
        super().begin(phase)
        self.auxiliary_optimisers = [adam(self.weigher, self.run.model.config.learning_rate)]

    def loss(self, batch: Batch) -> Tensor:
        users, positives, negatives = vectors = self.vectors(batch)
        with torch.no_grad():
            weights = self.weights(vectors)
        spread = (2 * uniformity(users) + uniformity(positives) + uniformity(negatives)) / 4
        ranking, alignment = ranking_and_alignment(vectors, weights)
        return ranking + alignment + self.config.uniformity * spread

    def end_epoch(self) -> None:
        if not self.config.learns_weights:
            return
        model, train, rng = self.run.model, self.run.train, self.run.random("weigher")
        triples = with_negatives(train, train, rng, pairwise=True)
        batch = triples.take(
            torch.from_numpy(rng.integers(triples.size, size=model.config.batch_size))
        )
        matrices = [parameter for parameter in model.parameters() if parameter.ndim == 2]
        with dense_gradients(model):
            vectors = self.vectors(batch.to(model.device))
        gradients = [
            torch.autograd.grad(loss, matrices, create_graph=True, materialize_grads=True)
            for loss in ranking_and_alignment(vectors, self.weights(vectors))
        ]
        mismatches = [column_mismatch(*pair) for pair in zip(*gradients, strict=True)]
        torch.stack(mismatches).sum().backward(inputs=list(self.weigher.parameters()))
        self.auxiliary_optimisers[0].step()

    def vectors(self, batch: Batch) -> TripleVectors:
        assert batch.negatives is not None
        users, items = self.embeddings(batch.users, torch.cat([batch.items, batch.negatives]))
        return users, items[: batch.size], items[batch.size :]

    def weights(self, vectors: TripleVectors) -> Tensor:
        """Return two rows of weights: those of the positives and those of the negatives."""
        users, *items = (part.detach() for part in vectors)
        if not self.config.learns_weights:
            return users.new_ones(2, len(users))
        return self.weigher(torch.cat([users.repeat(2, 1), torch.cat(items)], 1)).view(2, -1)


def ranking_and_alignment(vectors: TripleVectors, weights: Tensor) -> tuple[Tensor, Tensor]:
    users, positives, negatives = vectors
    margins = weights[1] * (users * negatives).sum(1) - weights[0] * (users * positives).sum(1)
    distances = (normalize(users) - normalize(positives)).square().sum(1)
    return softplus(margins).mean(), (weights[0] * distances).mean()


def uniformity(vectors: Tensor) -> Tensor:
    count, units = len(vectors), normalize(vectors)
    if count < 2:
        return vectors.new_zeros(())
    # Between unit vectors, −2‖a − b‖² is 4·a·b − 4.
    with torch.no_grad():
        pairs = matmul(4 * units, units.T).exp_().fill_diagonal_(0)
        gradient = 8 * matmul(pairs, units)  # Autograd would take three passes over the pairs.
    closeness = pairs.sum() + (gradient * (units - units.detach())).sum()
    return (closeness / (count * (count - 1))).log() - 4


def column_mismatch(first: Tensor, second: Tensor) -> Tensor:
    """Sum the cosine distances between corresponding columns."""
    return (1 - (first * second).sum(0) / (first.norm(dim=0) * second.norm(dim=0) + 1e-6)).sum()
