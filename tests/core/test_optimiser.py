import copy

import pytest
import torch
from torch import nn

from siftrec.learned.kernels.optimiser import adam
from siftrec.learned.table import Table

ROWS = 200


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.weights = Table(ROWS, 6, scale=0.1), nn.Parameter(torch.randn(6))

    def forward(self, rows, whole_table):
        # Two reads, with repeats within and between them.
        loss = (self.table(rows[:6]) * self.table(rows[3:]) @ self.weights - 1).square().mean()
        return loss + self.table().square().mean() if whole_table else loss


def trajectories(reference, steps=400, weight_decay=0.0, whole_table=False):
    torch.manual_seed(0)
    ours = Network()
    start, theirs = ours.table.weight.detach().clone(), copy.deepcopy(ours)
    row_adam, dense = adam(ours, 0.002, weight_decay), reference(theirs, weight_decay)
    for _ in range(steps):
        rows = (torch.rand(9) ** 2 * ROWS).long()  # Some rows are read often and some seldom.
        ours(rows, whole_table).backward()
        row_adam.step()
        theirs(rows, whole_table).backward()
        dense.step()
        dense.zero_grad()
    row_adam.flush()
    error = (ours.table.weight - theirs.table.weight).norm() / (theirs.table.weight - start).norm()
    return float(error.detach())


def dense_adam(network, weight_decay):
    return torch.optim.Adam(network.parameters(), 0.002, weight_decay=weight_decay)


@pytest.mark.parametrize("steps", [3, 400])
def test_putting_off_idle_rows_gives_dense_adams_weights(steps):
    assert trajectories(dense_adam, steps) < 1e-3


@pytest.mark.parametrize("options", [{"weight_decay": 0.01}, {"whole_table": True}])
def test_so_does_a_gradient_for_every_row(options):
    assert trajectories(dense_adam, **options) < 1e-4


def test_the_comparison_would_notice_other_momentum():
    def other(network, _):
        return torch.optim.Adam(network.parameters(), 0.002, betas=(0.85, 0.999))

    assert trajectories(other) > 1e-2


def test_a_parameter_without_a_gradient_does_not_coast():
    network = Network()
    optimiser = adam(network, 0.1)
    network(torch.arange(9), False).backward()
    optimiser.step()
    before = network.table.weight.detach().clone()
    optimiser.step()
    optimiser.flush()
    assert torch.equal(network.table.weight, before)


def test_a_row_that_does_not_exist_is_an_error():
    table = Table(3, 2, scale=1)
    adam(table, 0.1)
    with pytest.raises(IndexError):
        table(torch.tensor([3]))
