"""Adam, in the implementation that is fastest on the device."""

from typing import Any, Protocol

import torch
from torch import nn

from siftrec.learned.kernels.lookups import Lookups
from siftrec.learned.kernels.row_adam import RowAdam
from siftrec.learned.table import tables_in


class Optimiser(Protocol):
    def step(self) -> None:
        """Apply the gradients and clear them. A parameter that has none does not move."""

    def flush(self) -> None:
        """Apply any deferred updates."""

    def state(self) -> list[Any]:
        """Return the state as JSON values and tensors, for `load` to resume from."""

    def load(self, state: list[Any]) -> None: ...


def adam(module: nn.Module, rate: float, weight_decay: float = 0) -> Optimiser:
    if next(module.parameters()).is_cpu:
        return _CpuAdam(module, rate, weight_decay)
    return _FusedAdam(module, rate, weight_decay)


class _CpuAdam:
    """A `RowAdam` for each parameter. It also avoids the slow imports of `torch.optim`."""

    def __init__(self, module: nn.Module, rate: float, weight_decay: float) -> None:
        self.parts = {p: RowAdam(p, rate, weight_decay) for p in module.parameters()}
        self.lookups = Lookups()
        for table in tables_in(module):
            table.lookups, table.adam = self.lookups, self.parts[table.weight]

    def step(self) -> None:
        self.lookups.backpropagate()
        for part in self.parts.values():
            part.step()

    def flush(self) -> None:
        for part in self.parts.values():
            part.flush()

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

    def flush(self) -> None:
        pass

    def state(self) -> list[Any]:
        return list(self.adam.state_dict()["state"].items())

    def load(self, state: list[Any]) -> None:
        self.adam.load_state_dict(self.adam.state_dict() | {"state": dict(state)})
