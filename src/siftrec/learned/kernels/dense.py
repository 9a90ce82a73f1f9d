"""Dense products. On a CPU they go through NumPy.

PyTorch's x86 builds multiply with MKL, which on an AMD processor runs at a half to a quarter of the
speed of the OpenBLAS in NumPy.
"""

from typing import Any

import torch
from torch import Tensor, nn


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """Compute `left @ right` for two matrices."""
    if not left.is_cpu:
        return left @ right
    if torch.is_grad_enabled():
        return _Matmul.apply(left, right)
    return torch.from_numpy(left.numpy(force=True) @ right.numpy(force=True))


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return matmul(input, self.weight.T).add_(self.bias)


def xavier_layer(inputs: int, outputs: int) -> Linear:
    layer = Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class _Matmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return matmul(left, right)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        left, right = ctx.saved_tensors
        # Transposing twice gives a `Linear` its gradient in the memory layout of its weight.
        return matmul(grad, right.T), matmul(grad.T, left).T
