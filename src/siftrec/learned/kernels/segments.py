"""Reductions over the values of each group, such as each user's, in memory linear in the values."""

from torch import Tensor


def group_reduce(values: Tensor, groups: Tensor, n_groups: int, how: str) -> Tensor:
    """For each value, the `sum`, `amin` or `amax` of its group."""
    totals = values.new_zeros(n_groups).scatter_reduce_(0, groups, values, how, include_self=False)
    return totals.index_select(0, groups)


def group_softmax(values: Tensor, groups: Tensor, n_groups: int) -> Tensor:
    raised = (values - group_reduce(values, groups, n_groups, "amax")).exp()
    return raised / group_reduce(raised, groups, n_groups, "sum")
