"""Self-guided denoising learning (Gao et al., SIGIR 2022).

Clean rows are learned first. The model trains slowly until the share of rows that it has memorised
reaches the share that a mixture of two Gaussians, fitted to the losses, calls clean. From then on a
small network turns each loss into a weight. It is trained so that a virtual step on the weighted
loss lowers the loss of the memorised rows.

Departures: the paper's scheduler, which picks among the memorised rows at the cost of two backward
passes for each, is off by default; and optimisers last the whole phase. The control has the same
first phase, and then trains plainly.
"""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import cosine_similarity, gumbel_softmax

from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.common.options import Options
from siftrec.learned.batches import Batch, with_negatives
from siftrec.learned.kernels.optimiser import adam
from siftrec.learned.kernels.sparse import group_reduce
from siftrec.learned.losses import detached_logits, detached_losses, sample_losses
from siftrec.learned.method import Method
from siftrec.learned.model import Learned
from siftrec.learned.run import Phase, Run
from siftrec.learned.table import dense_gradients

MEMORISING = Phase("memorise", selectable=False)
SLOWDOWN = 5
WINDOW, MIN_EPOCHS = 10, 5
"""A row is memorised if it ranked high in at least `MIN_EPOCHS` of the last `WINDOW` epochs."""

Tensors = dict[str, Any]


class SGDL(Method):
    """SGDL: the rows that are learned first teach a network to weight the rest."""

    class Config(Options):
        weigher_rate: PositiveFloat = 5e-4
        """The learning rate of the network that weights losses. The scheduler's is ten times it."""
        scheduler: bool = False
        """Pick among the memorised rows as the paper does. It is hundreds of times slower."""
        learns_weights: bool = True
        """Otherwise every weight is 1, as in the control."""

    relative_cost = 6
    needs_loss = "pairwise"
    needs_rows = True
    marks: Tensor

    def __init__(self, config: Config, run: Run) -> None:
        super().__init__(config, run)
        self.register_buffer("marks", torch.zeros(WINDOW, len(run.train), dtype=torch.bool))
        self.weigher = nn.Sequential(nn.Linear(1, 100), nn.ReLU(), nn.Linear(100, 1), nn.Sigmoid())
        self.scheduler = Scheduler(len(list(run.model.parameters())))

    @classmethod
    def control(cls, config: Config) -> Spec[Method] | None:
        return Spec.of(cls, learns_weights=False) if config.learns_weights else None

    @property
    def memorised(self) -> Tensor:
        return self.marks.sum(0) >= MIN_EPOCHS

    @property
    def is_guided(self) -> bool:
        return self.config.learns_weights and self.run.phase != MEMORISING

    def phases(self) -> list[Phase]:
        return [MEMORISING, Phase()]

    def begin(self, phase: Phase) -> None:
        model, rate = self.run.model, self.config.weigher_rate
        slowed = model.config.learning_rate / (SLOWDOWN if phase == MEMORISING else 1)
        self.optimisers = [adam(model, slowed, model.config.weight_decay)]
        self.auxiliary_optimisers = [adam(self.weigher, rate), adam(self.scheduler, 10 * rate)]
        if self.is_guided and not self.memorised.any():
            raise SiftrecError(
                f"SGDL memorised no row. It needs at least {MIN_EPOCHS} epochs for that."
            )

    def batches(self) -> Iterator[Batch]:
        if self.is_guided:
            triples = draw_samples(self.run, "memorised", pairwise=True)
            triples = triples.take(self.memorised[triples.rows].nonzero()[:, 0])
            shuffled = triples.take(torch.randperm(triples.size).to(triples.rows.device))
            self.clean_batches = cycle(shuffled.split(self.run.model.config.batch_size))
        yield from super().batches()

    def loss(self, batch: Batch) -> Tensor:
        if not self.is_guided:
            return super().loss(batch)
        self.optimisers[0].flush()
        with dense_gradients(self.run.model):
            losses = sample_losses(self.run.model, batch)
            self.guide(losses, next(self.clean_batches))
        return (self.weights(losses).detach() * losses).mean()

    def weights(self, losses: Tensor) -> Tensor:
        return self.weigher(losses.detach()[:, None])[:, 0]

    def guide(self, losses: Tensor, clean: Batch) -> None:
        """Update the weighting network and the scheduler, through a virtual step of the model."""
        clean_losses = self.losses_at(self.virtual_step(losses), clean)
        if self.config.scheduler:
            clean_losses = self.scheduler(*self.influence(clean)) @ clean_losses
        clean_losses.mean().backward(inputs=list(self.parameters()), retain_graph=True)
        for optimiser in self.auxiliary_optimisers:
            optimiser.step()

    def virtual_step(self, losses: Tensor) -> Tensors:
        now, rate = dict(self.run.model.named_parameters()), self.run.model.config.learning_rate
        gradients = _gradients((self.weights(losses) * losses).mean(), now, create_graph=True)
        return {
            name: now[name] - rate * gradient for name, gradient in zip(now, gradients, strict=True)
        }

    def losses_at(self, weights: Tensors, batch: Batch) -> Tensor:
        named = {f"model.{name}": weight for name, weight in weights.items()}
        return functional_call(_Losses(self.run.model), named, (batch,))

    def influence(self, clean: Batch) -> tuple[Tensor, Tensor]:
        """Return the cosines of each row's gradients before and after a step, and its loss."""
        now, before = dict(self.run.model.named_parameters()), sample_losses(self.run.model, clean)
        then = {n: w.detach().requires_grad_() for n, w in self.virtual_step(before).items()}
        cosines = [
            cosine_similarity(first.flatten(), second.flatten(), dim=0)
            for old, new in zip(before, self.losses_at(then, clean), strict=True)
            for first, second in zip(_gradients(old, now), _gradients(new, then), strict=True)
        ]
        return torch.stack(cosines).view(clean.size, -1), before.detach()

    def end_epoch(self) -> bool:
        if self.run.phase != MEMORISING:
            return False
        self.marks[self.run.epoch % WINDOW] = ranked_high(self.run)
        memorised = float(self.memorised.float().mean())
        return memorised > 0 and memorised >= clean_share(self.run)


class Scheduler(nn.Module):
    """Draws a batch from a batch of memorised rows, as one-hot rows that pass a gradient."""

    def __init__(self, n_tensors: int) -> None:
        super().__init__()
        self.from_cosines = nn.LSTM(n_tensors, 10, bidirectional=True)
        self.from_loss = nn.LSTM(1, 10, bidirectional=True)
        self.head = nn.Sequential(nn.Linear(40, 20), nn.Tanh(), nn.Linear(20, 1))

    def forward(self, cosines: Tensor, losses: Tensor) -> Tensor:
        parts = self.from_cosines(cosines[None])[0][0], self.from_loss(losses[None, :, None])[0][0]
        scores = self.head(torch.cat(parts, 1))[:, 0]
        return gumbel_softmax(scores.expand(len(scores), -1), hard=True)


def ranked_high(run: Run) -> Tensor:
    """Mark the rows that rank in the top half of their user's rows and as many negatives."""
    samples, train = draw_samples(run, "marks", pairwise=False), run.train
    order = detached_logits(run.model, samples).argsort(descending=True, stable=True)
    ranked = samples.take(order[samples.users[order].argsort(stable=True)])
    places = torch.arange(ranked.size, device=order.device)
    places -= group_reduce(places, ranked.users, train.n_users, "amin")
    counts = torch.from_numpy(train.user_counts).to(order.device)
    high = ranked.rows[(places < counts[ranked.users]) & (ranked.rows >= 0)]
    return high.new_zeros(len(train), dtype=torch.bool).index_fill_(0, high, True)


def clean_share(run: Run) -> float:
    """Fit two Gaussians to the losses, scaled within users, and return the lower one's share."""
    from sklearn.mixture import GaussianMixture

    triples, n_users = draw_samples(run, "mixture", pairwise=True), run.train.n_users
    losses = detached_losses(run.model, triples)
    low, high = (group_reduce(losses, triples.users, n_users, how) for how in ("amin", "amax"))
    is_alone = group_reduce(triples.labels, triples.users, n_users, "sum") == 1
    scaled = losses.where(is_alone, ((losses - low) / (high - low)).nan_to_num(0))
    values = scaled.cpu().numpy()[:, None]
    mixture = GaussianMixture(2, tol=0.01, reg_covar=5e-4, random_state=0).fit(values)
    return float(mixture.predict_proba(values)[:, mixture.means_.argmin()].mean())


def draw_samples(run: Run, purpose: str, pairwise: bool) -> Batch:
    """Draw a negative for every training row."""
    return with_negatives(run.train, run.train, run.random(purpose), pairwise).to(run.model.device)


def _gradients(loss: Tensor, weights: Tensors, create_graph: bool = False) -> tuple[Tensor, ...]:
    return torch.autograd.grad(
        loss,
        [*weights.values()],
        retain_graph=True,
        create_graph=create_graph,
        materialize_grads=True,
    )


class _Losses(nn.Module):
    """`sample_losses` as a module, since only a module can be called with other weights."""

    def __init__(self, model: Learned) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> Tensor:
        return sample_losses(self.model, batch)
