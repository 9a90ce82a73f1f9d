import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

from siftrec.learned.kernels.dense import matmul
from siftrec.learned.kernels.sparse import add_product, entries_of, entry_dots, entry_sums

ROWS, COLUMNS = torch.tensor([0, 2, 2, 1, 2]), torch.tensor([3, 0, 3, 1, 3])


def dense_sums(values, dense):
    return torch.zeros(3, 4).double().index_put((ROWS, COLUMNS), values, accumulate=True) @ dense


@pytest.mark.parametrize(
    ("ours", "plain", "shapes"),
    [
        (matmul, torch.matmul, [(3, 2), (2, 4)]),
        (
            lambda left, right: entry_dots(left, right, ROWS, COLUMNS),
            lambda left, right: (left @ right.T)[ROWS, COLUMNS],
            [(3, 2), (4, 2)],
        ),
        (lambda v, dense: entry_sums(v, dense, ROWS, COLUMNS, 3), dense_sums, [(5,), (4, 2)]),
    ],
)
def test_values_and_two_derivatives(ours, plain, shapes):
    torch.manual_seed(0)
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.allclose(ours(*inputs), plain(*inputs))
    assert gradcheck(ours, inputs)
    assert gradgradcheck(ours, inputs)


def test_entries_of_rows():
    owners, places = entries_of(torch.tensor([0, 2, 2, 5]), torch.tensor([2, 1, 0]))
    assert (owners.tolist(), places.tolist()) == ([0, 0, 0, 2, 2], [2, 3, 4, 0, 1])


@pytest.mark.parametrize("width", [1, 16, 20, 32, 50])
def test_products_of_rows_of_any_width(width):
    torch.manual_seed(0)
    left, right, values = torch.randn(3, width), torch.randn(4, width), torch.randn(5)
    offsets, rows = torch.tensor([0, 3, 3, 5]), torch.tensor([0, 0, 0, 2, 2])
    product = torch.zeros(3, 4).index_put((rows, COLUMNS), values, accumulate=True) @ right
    runs = rows.repeat_interleave(3), COLUMNS.repeat_interleave(3)
    for ours, plain in [
        (add_product(left, offsets, COLUMNS, values, right), left + product),
        (entry_sums(values, right, rows, COLUMNS, 3), product),
        (entry_sums(values.repeat_interleave(3), right, *runs, 3), 3 * product),
        (entry_dots(left, right, ROWS, COLUMNS), (left @ right.T)[ROWS, COLUMNS]),
    ]:
        assert torch.allclose(ours, plain, atol=1e-5)
