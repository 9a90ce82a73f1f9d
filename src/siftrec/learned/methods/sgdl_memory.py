"""SGDL's first phase: which rows the model has memorised, and how many it should."""

import torch
from torch import Tensor

from siftrec.learned.batches import Batch, with_negatives
from siftrec.learned.kernels.segments import group_reduce
from siftrec.learned.losses import measured_logits, measured_losses
from siftrec.learned.run import Run


def ranked_high(run: Run) -> Tensor:
    """Whether each row is in the top half of its user's rows and as many negatives."""
    samples, train = drawn(run, "marks", pairwise=False), run.train
    order = measured_logits(run.model, samples).argsort(descending=True, stable=True)
    ranked = samples.take(order[samples.users[order].argsort(stable=True)])
    places = torch.arange(ranked.size, device=order.device)
    places -= group_reduce(places, ranked.users, train.n_users, "amin")
    counts = torch.from_numpy(train.user_counts).to(order.device)
    high = ranked.rows[(places < counts[ranked.users]) & (ranked.rows >= 0)]
    return high.new_zeros(len(train), dtype=torch.bool).index_fill_(0, high, True)


def clean_share(run: Run) -> float:
    """The share of the lower of two Gaussians, fitted to losses that are scaled within users."""
    from sklearn.mixture import GaussianMixture

    triples, n_users = drawn(run, "mixture", pairwise=True), run.train.n_users
    losses = measured_losses(run.model, triples)
    low, high = (group_reduce(losses, triples.users, n_users, how) for how in ("amin", "amax"))
    is_alone = group_reduce(triples.labels, triples.users, n_users, "sum") == 1
    scaled = losses.where(is_alone, ((losses - low) / (high - low)).nan_to_num(0))
    values = scaled.cpu().numpy()[:, None]
    mixture = GaussianMixture(2, tol=0.01, reg_covar=5e-4, random_state=0).fit(values)
    return float(mixture.predict_proba(values)[:, mixture.means_.argmin()].mean())


def drawn(run: Run, purpose: str, pairwise: bool) -> Batch:
    """Every training row, with a negative."""
    return with_negatives(run.train, run.train, run.random(purpose), pairwise).to(run.model.device)
