"""The contract of a method: it owns the training step, and never names a concrete model."""

from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from siftrec.common.component import Component, Spec
from siftrec.data.interactions import Interactions
from siftrec.learned.batches import Batch, user_batches, with_negatives
from siftrec.learned.kernels.optimiser import Optimiser, adam
from siftrec.learned.losses import detached_losses, sample_losses
from siftrec.learned.model import Learned, LossKind
from siftrec.learned.run import Phase, Run


class Method(Component, nn.Module):
    """Plain training. A subclass overrides the part that it changes.

    `objective` reweights losses, `loss` may also keep state for each row, `batches` changes the
    samples, `step` changes the update, and `phases` divides training into stages. Keep auxiliary
    models in submodules and per-row state in buffers, so that a checkpoint holds both. A resumed
    run calls `begin` again, on the weights that the phase began with, so whatever `begin` makes
    may be a plain attribute.
    """

    needs_loss: ClassVar[LossKind | None] = None
    """The model is given this loss, unless the user has set another."""
    needs_rows: ClassVar[bool] = False
    reads_labels: ClassVar[bool] = False
    """Whether it sees the signal or `--clean`, which gives it knowledge that others lack."""
    continues_erm: ClassVar[bool] = False
    """Whether its first phase is ERM's whole run, which a study then trains and tunes only once.

    The method must not rely on being called during that phase, except for `begin`.
    """
    relative_cost: ClassVar[float] = 1
    """The time of a run, relative to plain training. A study starts its longest runs first."""

    def __init__(self, config: Any, run: Run) -> None:
        super().__init__()
        self.config, self.run = config, run
        self.optimisers: list[Optimiser] = []
        self.auxiliary_optimisers: list[Optimiser] = []  # `descend` does not step these.

    @classmethod
    def obstacle(cls, model: Spec[Learned], train: Interactions) -> str | None:
        """Say why the method cannot train this model on these rows, if it cannot."""
        if cls.needs_rows and model.cls.unit != "rows":
            return "it works on single rows, and this model takes whole users"
        if cls.needs_loss and model.config.loss != cls.needs_loss:
            return f"it needs {model.name}.loss={cls.needs_loss}"
        return None

    @classmethod
    def control(cls, config: Any) -> "Spec[Method] | None":
        """Return the ablated method, which a study runs on the same model and options."""
        return Spec.of(ERM)

    def phases(self) -> list[Phase]:
        return [Phase()]

    def begin(self, phase: Phase) -> None:
        """Start a phase, with new optimisers."""
        model = self.run.model
        self.optimisers = [adam(model, model.config.learning_rate, model.config.weight_decay)]

    def batches(self) -> Iterable[Batch]:
        """Return the batches of one epoch."""
        model, train, rng = self.run.model, self.run.train, self.run.random("batches")
        config, device = model.config, model.device
        if model.unit == "users":
            batches = user_batches(train, rng, config.batch_size, config.negatives)
            return (batch.to(device) for batch in batches)
        samples = with_negatives(train, train, rng, config.loss == "pairwise", config.negatives)
        return samples.shuffled(rng).to(device).split(config.batch_size)

    def objective(self, losses: Tensor, labels: Tensor) -> Tensor:
        """Reduce the samples' losses to one number. The rule `own` uses it for validation."""
        return losses.mean()

    def loss(self, batch: Batch) -> Tensor:
        return self.objective(sample_losses(self.run.model, batch), batch.labels)

    def step(self, batch: Batch) -> Tensor:
        """Update the weights, and return the loss."""
        return self.descend(self.loss(batch), self.run.model.penalty(batch))

    def descend(self, loss: Tensor, penalty: Tensor | None = None) -> Tensor:
        loss = loss if penalty is None else loss + penalty
        loss.backward()
        for optimiser in self.optimisers:
            optimiser.step()
        return loss.detach()

    def end_epoch(self) -> bool | None:
        """Update any state. Return true to end the phase."""
        return None

    def findings(self) -> dict[str, Any]:
        """Return what the method has to report about the run, as JSON values."""
        return {}

    def suspicion(self) -> Tensor:
        """Score each training row by how likely it is to be noise. By default, use its loss."""
        model, train = self.run.model, self.run.train
        pairwise, draws = model.config.loss == "pairwise", 5
        rng = self.run.random("suspicion")
        samples = with_negatives(train, train, rng, pairwise, draws if pairwise else 1)
        samples = samples.take(samples.labels.nonzero()[:, 0]).to(model.device)
        totals = torch.zeros(len(train), device=model.device)
        totals.index_add_(0, samples.rows, detached_losses(model, samples))
        return totals / draws if pairwise else totals


class ERM(Method):
    """Plain training with the model's usual loss."""

    @classmethod
    def control(cls, config: Any) -> None:
        return None
