import copy

import pytest
import torch
from torch import nn

from siftrec.learned.kernels.optimiser import adam
from siftrec.learned.table import Table, products, squares

from helpers import trained


class Factors(nn.Module):
    def __init__(self, dim):
        super().__init__()
        self.users, self.items = Table(30, dim, scale=0.3), Table(50, dim, scale=0.3)
        self.weights = nn.Parameter(torch.randn(dim))


def pairs(model, users, items, _):
    return products(model.users, model.items, users, items)


def triples(model, users, items, negatives):
    return products(model.users, model.items, users, items, negatives)


def weighted_twice(model, users, items, negatives):
    tables, weights = (model.users, model.items), model.weights
    first = products(*tables, users, items, negatives, weights)
    return first * products(*tables, users, negatives, weights=weights) + weights.sum()


def penalised(model, users, items, negatives):
    reads = [(model.users, users), (model.items, items), (model.items, negatives)]
    return triples(model, users, items, negatives) + squares(reads, 0.01)


def with_vectors(model, users, items, negatives):
    model.items(negatives)  # Read, and given no gradient.
    return pairs(model, users, items, negatives) * model.users(users).sum(1)


@pytest.mark.parametrize("dim", [5, 32, 37])
@pytest.mark.parametrize("weight_decay", [0, 0.01])
@pytest.mark.parametrize("scores", [pairs, triples, weighted_twice, penalised, with_vectors])
def test_compiled_lookups_train_as_plain_pytorch_does(scores, weight_decay, dim):
    torch.manual_seed(0)
    ours = Factors(dim)
    plain = copy.deepcopy(ours)
    row_adam = adam(ours, 0.01, weight_decay)
    dense = torch.optim.Adam(plain.parameters(), 0.01, weight_decay=weight_decay)
    for _ in range(12):
        users, (items, negatives) = torch.randint(30, (9,)), torch.randint(25, (2, 9))
        values = [scores(model, users, items, negatives + 25) for model in (ours, plain)]
        torch.testing.assert_close(*values, atol=1e-3, rtol=1e-3)
        for each in values:
            (each - 1).square().mean().backward()
        row_adam.step()
        dense.step()
        dense.zero_grad()
    row_adam.flush()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict(), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("is_learning", [True, False])
@pytest.mark.parametrize(
    ("items", "error"), [([50, 0], IndexError), ([-1, 0], IndexError), ([0, 1, 2], RuntimeError)]
)
def test_rows_that_are_missing_or_unpaired_are_an_error(items, error, is_learning):
    model = Factors(4)
    adam(model, 0.1)
    with torch.set_grad_enabled(is_learning), pytest.raises(error):
        pairs(model, torch.tensor([0, 1]), torch.tensor(items), None)


USERS, ITEMS = torch.arange(9), torch.arange(9) + 20


def stepped(model, loss):
    """The names of the parameters that a step moves."""
    before, optimiser = copy.deepcopy(model).state_dict(), adam(model, 0.1)
    loss(model).backward()
    optimiser.step()
    return {name for name, now in model.state_dict().items() if not now.equal(before[name])}


@pytest.mark.parametrize("frozen", ["users.weight", "items.weight", "weights"])
def test_a_frozen_parameter_stays_as_it_is(frozen):
    model = Factors(4)
    model.get_parameter(frozen).requires_grad_(False)
    moved = stepped(model, lambda m: weighted_twice(m, USERS, ITEMS, ITEMS + 9).sum())
    assert moved == set(model.state_dict()) - {frozen}


def test_a_transposed_parameter_is_trained():
    model = nn.ParameterDict({"turned": torch.ones(3, 4).T})
    assert stepped(model, lambda m: m["turned"].sum()) == {"turned"}


def test_results_can_be_changed_in_place_and_one_user_can_meet_many_items():
    def loss(model):
        scores, penalty = pairs(model, USERS, ITEMS, None), squares([(model.users, USERS)], 1)
        scores += pairs(model, USERS[:1], ITEMS, None)
        penalty += scores.sum()
        return penalty

    assert stepped(Factors(4), loss) == {"users.weight", "items.weight"}


def test_row_numbers_can_be_changed_in_place_between_reads():
    table, rows = Table(30, 2, scale=0), torch.tensor([3])
    optimiser = adam(table, 0.1)
    (table(rows).sum() - table(rows.add_(17)).sum()).backward()
    optimiser.step()
    assert table.weight[[3, 20], 0].tolist() == pytest.approx([-0.1, 0.1])


def test_a_copy_made_in_training_is_up_to_date_and_follows_its_own_weights():
    table = Table(3, 2, scale=1)
    optimiser, rows = adam(table, 0.1), torch.arange(3)
    for row in rows.split(1):
        table(row).sum().backward()
        optimiser.step()
    teacher = copy.deepcopy(table)
    assert torch.equal(teacher(rows), table(rows))
    teacher.load_state_dict({"weight": torch.ones(3, 2)})
    assert torch.equal(teacher(rows), torch.ones(3, 2))


def test_a_trained_model_has_left_its_optimiser():
    model = trained("bpr", epochs=1).model
    model(USERS, ITEMS).sum().backward()
    assert model.users.weight.grad[USERS].all()
