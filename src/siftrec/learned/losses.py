"""The two ranking losses."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from siftrec.learned.batches import Batch
from siftrec.learned.model import Learned

SAMPLES_AT_ONCE = 2**15


def cross_entropy(scores: Tensor, labels: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(scores, labels, reduction="none")


def logits(model: Learned, batch: Batch) -> Tensor:
    """Return each pair's score or, for a triple, the positive's score minus the negative's."""
    if batch.negatives is None:
        return model(batch.users, batch.items)
    return model.margins(batch.users, batch.items, batch.negatives)


def sample_losses(model: Learned, batch: Batch) -> Tensor:
    """Return each sample's cross-entropy. For a triple, whose label is 1, that is the BPR loss.

    Args:
        model: The model that scores the samples, such as a method's `self.run.model`.
        batch: Labelled pairs, or triples.

    Example:
        >>> class Squared(siftrec.Method):
        ...     def loss(self, batch):
        ...         return siftrec.sample_losses(self.run.model, batch).square().mean()
        >>> log = siftrec.simulate(users=50, items=40, interactions=600)
        >>> siftrec.fit(log, model="gmf", method=Squared, epochs=1).card.chosen.method
        'squared'
    """
    return cross_entropy(logits(model, batch), batch.labels)


@torch.no_grad()
def detached_logits(model: Learned, samples: Batch) -> Tensor:
    """Compute `logits` for any number of samples, without gradients."""
    return torch.cat([logits(model, part) for part in samples.split(SAMPLES_AT_ONCE)])


def detached_losses(model: Learned, samples: Batch) -> Tensor:
    return cross_entropy(detached_logits(model, samples), samples.labels)


def trimmed_mean(losses: Tensor, count: int, among: Tensor | None = None) -> Tensor:
    """Average the losses, leaving out the `count` largest of those where `among` is 1."""
    if count == 0:
        return losses.mean()
    suspects = losses.detach() if among is None else (losses.detach() + 1) * among
    worst = suspects.topk(min(count, len(losses)), sorted=False)
    kept = torch.ones_like(suspects).scatter_(0, worst.indices, (worst.values == 0).float())
    return losses.dot(kept / kept.sum().clamp(min=1))
