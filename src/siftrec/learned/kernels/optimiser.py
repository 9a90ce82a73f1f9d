"""Adam, by the fastest route for the device."""

from typing import Any, Protocol

import torch
from torch import nn

from siftrec.learned.kernels.lookups import Lookups
from siftrec.learned.kernels.row_adam import RowAdam
from siftrec.learned.table import tables_in


class Optimiser(Protocol):
    def step(self) -> None:
        """Apply the gradients and clear them. A parameter that has none does not move."""

    def settle(self) -> None:
        """Apply any updates that were put off."""

    def state(self) -> list[Any]:
        """JSON values and tensors, from which `load` makes a new optimiser go on as this one."""

    def load(self, state: list[Any]) -> None: ...


def adam(module: nn.Module, rate: float, weight_decay: float = 0) -> Optimiser:
    if next(module.parameters()).is_cpu:
        return _CpuAdam(module, rate, weight_decay)
    return _FusedAdam(module, rate, weight_decay)


class _CpuAdam:
    """Also spares the seconds that a process's first `torch.optim` optimiser spends on imports."""

    def __init__(self, module: nn.Module, rate: float, weight_decay: float) -> None:
        self.parts = {p: RowAdam(p, rate, weight_decay) for p in module.parameters()}
        self.lookups = Lookups()
        for table in tables_in(module):
            table.lookups, table.adam = self.lookups, self.parts[table.weight]

    def step(self) -> None:
        self.lookups.pass_on_gradients()
        for part in self.parts.values():
            part.step()

    def settle(self) -> None:
        for part in self.parts.values():
            part.settle()

    def state(self) -> list[Any]:
        return [part.state() for part in self.parts.values()]

    def load(self, state: list[Any]) -> None:
        for part, saved in zip(self.parts.values(), state, strict=True):
            part.load(saved)


class _FusedAdam:
    def __init__(self, module: nn.Module, rate: float, weight_decay: float) -> None:
        self.adam = torch.optim.Adam(
            module.parameters(), rate, weight_decay=weight_decay, fused=True
        )

    def step(self) -> None:
        self.adam.step()
        self.adam.zero_grad()

    def settle(self) -> None:
        pass

    def state(self) -> list[Any]:
        return list(self.adam.state_dict()["state"].items())

    def load(self, state: list[Any]) -> None:
        self.adam.load_state_dict(self.adam.state_dict() | {"state": dict(state)})
