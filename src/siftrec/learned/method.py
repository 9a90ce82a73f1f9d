"""The contract of a method: it owns the training step, and never names a concrete model."""

from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from siftrec.common.component import Component, Spec
from siftrec.data.interactions import Interactions
from siftrec.learned.batches import Batch, user_batches, with_negatives
from siftrec.learned.kernels.optimiser import Optimiser, adam
from siftrec.learned.losses import measured_losses, sample_losses
from siftrec.learned.model import Learned, Loss
from siftrec.learned.run import Phase, Run


class Method(Component, nn.Module):
    """Plain training, of which a subclass overrides a part.

    From the least to the most: `objective` reweights losses, `loss` may also keep state for each
    row, `batches` changes the samples, `step` the update, and `phases` the plan. Auxiliary models
    are submodules and per-row state is buffers, so that a checkpoint holds both. A run that is
    resumed calls `begin` again, on the weights that the phase began with, so what `begin` makes
    may be a plain attribute.
    """

    needs_loss: ClassVar[Loss | None] = None
    """The model is given this loss, unless the user has set another."""
    needs_rows: ClassVar[bool] = False
    reads_labels: ClassVar[bool] = False
    """Whether it sees the signal or `--clean`, which gives it knowledge that others lack."""
    continues_erm: ClassVar[bool] = False
    """Whether its first phase is ERM's whole run, which a study then trains and tunes only once.

    Of that phase, the method may then see nothing but the call to `begin`.
    """
    relative_cost: ClassVar[float] = 1
    """A run's time, in plain runs. A study starts its longest runs first."""

    def __init__(self, config: Any, run: Run) -> None:
        super().__init__()
        self.config, self.run = config, run
        self.optimisers: list[Optimiser] = []
        self.side_optimisers: list[Optimiser] = []  # Those that `descend` does not step.

    @classmethod
    def obstacle(cls, model: Spec[Learned], train: Interactions) -> str | None:
        """Why the method cannot train this model on these rows, if it cannot."""
        if cls.needs_rows and model.cls.unit != "rows":
            return "it works on single rows, and this model takes whole users"
        if cls.needs_loss and model.config.loss != cls.needs_loss:
            return f"it needs {model.name}.loss={cls.needs_loss}"
        return None

    @classmethod
    def control(cls, config: Any) -> "Spec[Method] | None":
        """The method without its idea. A study runs it on the same model, with the same options."""
        return Spec.of(ERM)

    def phases(self) -> list[Phase]:
        return [Phase()]

    def begin(self, phase: Phase) -> None:
        """Start a phase, with new optimisers."""
        model = self.run.model
        self.optimisers = [adam(model, model.config.learning_rate, model.config.weight_decay)]

    def batches(self) -> Iterable[Batch]:
        """One epoch."""
        model, train, rng = self.run.model, self.run.train, self.run.random("batches")
        config, device = model.config, model.device
        if model.unit == "users":
            batches = user_batches(train, rng, config.batch_size, config.negatives)
            return (batch.to(device) for batch in batches)
        samples = with_negatives(train, train, rng, config.loss == "pairwise", config.negatives)
        return samples.shuffled(rng).to(device).split(config.batch_size)

    def objective(self, losses: Tensor, labels: Tensor) -> Tensor:
        """One number from the samples' losses. The rule `own` applies it to validation samples."""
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
        """What the method has to report on the run, as JSON values."""
        return {}

    def suspicion(self) -> Tensor:
        """For each training row, a number that is higher the likelier it is noise: its loss."""
        model, train = self.run.model, self.run.train
        pairwise, draws = model.config.loss == "pairwise", 5
        rng = self.run.random("suspicion")
        samples = with_negatives(train, train, rng, pairwise, draws if pairwise else 1)
        samples = samples.take(samples.labels.nonzero()[:, 0]).to(model.device)
        totals = torch.zeros(len(train), device=model.device)
        totals.index_add_(0, samples.rows, measured_losses(model, samples))
        return totals / draws if pairwise else totals


class ERM(Method):
    """Plain training with the model's usual loss."""

    @classmethod
    def control(cls, config: Any) -> None:
        return None
