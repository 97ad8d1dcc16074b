"""The sparse network, in floats."""

from typing import Any

import torch
from torch import Tensor, nn

from .. import _native

WIDTH_MULTIPLE = 32


class Table(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(bias)


class Sparse(nn.Module):
    """The `sparse` architecture. Its arguments are the keys of `[network]`. In play its weights are rounded."""

    def __init__(self, *, width: int = 128, value_hidden: int = 16, inputs: str = "races") -> None:
        super().__init__()
        if width <= 0 or width % WIDTH_MULTIPLE:
            raise ValueError(f"`width` must be a multiple of {WIDTH_MULTIPLE}, not {width}")
        self.encoder = f"sparse-{inputs}"
        self.description: dict[str, Any] = {
            "architecture": "sparse",
            "width": width,
            "value_hidden": value_hidden,
            "inputs": inputs,
        }
        input_count, move_rows, move_kinds = _native.sizes(self.encoder)[1]
        self.trunk = Table(0.04 * torch.randn(input_count, width), torch.full((width,), 0.3))
        self.policy = Table(0.002 * torch.randn(move_rows, width), torch.zeros(move_kinds))
        hidden = nn.Linear(width, value_hidden)
        output = nn.Linear(value_hidden, 3)
        skip = nn.Linear(width, 3, bias=False)
        self.value = nn.ModuleDict({"hidden": hidden, "output": output, "skip": skip})

    def forward(self, inputs: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
        """From a batch's `inputs` and `moves` to logits `[N, 3]` and `[N, M]`. Those outside its `mask` mean nothing."""
        active = (inputs >= 0).to(self.trunk.weight.dtype)
        sums = nn.functional.embedding_bag(
            inputs.clamp(min=0), self.trunk.weight, mode="sum", per_sample_weights=active
        )
        trunk = (sums + self.trunk.bias).clamp(0, 1)
        value = self.value["output"](self.value["hidden"](trunk).relu()) + self.value["skip"](trunk)
        products = trunk @ self.policy.weight.T
        arrival, departure, kind = moves.unbind(2)
        return value, products.gather(1, arrival) + products.gather(1, departure) + self.policy.bias[kind]
