"""The two ranking losses."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from siftrec.core.batches import Batch

SAMPLES_AT_ONCE = 2**15

Scorer = Callable[[Tensor, Tensor], Tensor]
"""From users and items to their logits, as a learned model is."""


def cross_entropy(scores: Tensor, labels: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(scores, labels, reduction="none")


def logits(model: Scorer, batch: Batch) -> Tensor:
    """Each pair's score; for a triple, the positive's score less the negative's."""
    if batch.negatives is None:
        return model(batch.users, batch.items)
    scores = model(batch.users.repeat(2), torch.cat([batch.items, batch.negatives]))
    return scores[: batch.size] - scores[batch.size :]


def sample_losses(model: Scorer, batch: Batch) -> Tensor:
    """Each sample's cross-entropy. On a triple, whose label is 1, that is its BPR loss."""
    return cross_entropy(logits(model, batch), batch.labels)


@torch.no_grad()
def measured_logits(model: Scorer, samples: Batch) -> Tensor:
    """`logits` for any number of samples, without gradients."""
    return torch.cat([logits(model, part) for part in samples.split(SAMPLES_AT_ONCE)])


def measured_losses(model: Scorer, samples: Batch) -> Tensor:
    return cross_entropy(measured_logits(model, samples), samples.labels)


def without_worst(losses: Tensor, count: int, among: Tensor | None = None) -> Tensor:
    """The mean loss, less the `count` largest of those where `among` is 1."""
    if count == 0:
        return losses.mean()
    suspects = losses.detach() if among is None else (losses.detach() + 1) * among
    worst = suspects.topk(min(count, len(losses)), sorted=False)
    kept = torch.ones_like(suspects).scatter_(0, worst.indices, (worst.values == 0).float())
    return losses.dot(kept / kept.sum().clamp(min=1))
