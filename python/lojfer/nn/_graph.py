"""Any graph of layers from the crate `lojfer-deep`, as a module whose tensors have the names of a network file."""

import json
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from .. import _native
from .._types import POLICY_SIZE
from ._rows import row_products, row_sums

DEFAULT_SIZES: dict[str, dict[str, Any]] = json.loads(_native.default_sizes())
# The sparse inputs come in groups of this many.
RELATED_INPUTS = 4
Step: TypeAlias = dict[str, Any]

# The operations without weights, each given its step and its inputs.
WEIGHTLESS: dict[str, Callable[..., Tensor]] = {
    "relu": lambda step, x: x.relu(),
    "clip": lambda step, x: x.clamp(0, 1),
    "sigmoid": lambda step, x: x.sigmoid(),
    "affine": lambda step, x: x * step["factor"] + step["term"],
    "add": lambda step, x, y: x + y,
    "multiply": lambda step, x, y: x * y,
    "mean": lambda step, x: x.mean((2, 3) if x.ndim == 4 else 1),
    "max": lambda step, x: x.amax((2, 3) if x.ndim == 4 else 1),
    "concat": lambda step, x, y: torch.cat([x, y], -1),
    "slice": lambda step, x: x.narrow(-1, step["start"], step["channels"]),
    "flatten": lambda step, x: x.flatten(1),
    "plane_logits": lambda step, x: x.flatten(1),
    "to_tokens": lambda step, x: x.flatten(2).transpose(1, 2),
    "to_image": lambda step, x: x.transpose(1, 2).unflatten(2, (8, 8)),
    "spread": lambda step, x: x[..., None, None] if step["layout"] == "image" else x[:, None],
}


def may_stack(planes: Tensor) -> bool:
    """Whether convolutions may take the batch as one stack of boards, which is for play on a CPU in 32 bits."""
    if torch.compiler.is_compiling() or torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
        return False
    return planes.is_cpu and planes.dtype == torch.float32 and len(planes) > 1 and torch._C._has_mkldnn


class Convolution(nn.Conv2d):
    """A 3×3 convolution and its batch normalisation."""

    def __init__(self, inputs: int, outputs: int, scale: float) -> None:
        super().__init__(inputs, outputs, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.05)
        nn.init.constant_(self.norm.weight, scale)

    def forward(self, input: Tensor) -> Tensor:
        if not self.norm.training and may_stack(input) and input.permute(2, 3, 0, 1).is_contiguous():
            return self._convolve_stack(input)
        normalised: Tensor = self.norm(super().forward(input))
        return normalised

    def _convolve_stack(self, stack: Tensor) -> Tensor:
        """With the normalisation folded in, and the batch as a third dimension, along which a CPU's kernels run."""
        norm = self.norm
        assert norm.running_mean is not None and norm.running_var is not None
        factor = norm.weight * (norm.running_var + norm.eps).rsqrt()
        weight = self.weight * factor.view(-1, 1, 1, 1)
        bias = torch.addcmul(norm.bias, norm.running_mean, factor, value=-1)
        volume = stack.permute(2, 3, 0, 1)[None].permute(0, 4, 1, 2, 3)
        sums = torch.mkldnn_convolution(volume, weight[..., None], bias, [1, 1, 0], [1] * 3, [1] * 3, 1)
        return sums[0].permute(3, 0, 1, 2)


class EmbeddingBag(nn.Module):
    """A bias, plus a row for each input that is on. Negative indices are padding."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        # Related inputs start alike, as in the built-in trainer.
        self.weight = nn.Parameter(
            0.04 * torch.randn(inputs // RELATED_INPUTS, outputs).repeat_interleave(RELATED_INPUTS, 0)
        )
        self.bias = nn.Parameter(torch.full((outputs,), 0.3))

    def forward(self, indices: Tensor) -> Tensor:
        return row_sums(self.weight, indices) + self.bias


class RowLogits(nn.Module):
    """A move's logit is the input times its arrival's row and its departure's row, plus a bias for its kind."""

    def __init__(self, inputs: int, rows: int, kinds: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.002 * torch.randn(rows, inputs))
        self.bias = nn.Parameter(torch.zeros(kinds))

    def forward(self, input: Tensor, moves: Tensor) -> Tensor:
        terms = row_products(self.weight, moves[:, :, :2].flatten(1), input).view(*moves.shape[:2], 2)
        kinds = moves[:, :, 2]
        return terms[:, :, 0] + terms[:, :, 1] + self.bias.index_select(0, kinds.flatten()).view_as(kinds)


def layer_of(step: Step, inputs: int) -> nn.Module | nn.Parameter:
    """The layer or the parameter of a step that has weights, with this many input channels."""
    outputs = step["channels"]
    makers: dict[str, Callable[[], nn.Module | nn.Parameter]] = {
        "convolution": lambda: Convolution(inputs, outputs, step["scale"]),
        "linear": lambda: nn.Linear(inputs, outputs),
        "projection": lambda: nn.Linear(inputs, outputs, bias=False),
        "embedding_bag": lambda: EmbeddingBag(inputs, outputs),
        "row_logits": lambda: RowLogits(inputs, outputs, step["kinds"]),
        "layer_norm": lambda: nn.LayerNorm(outputs),
        "square_embedding": lambda: nn.Parameter(step["deviation"] * torch.randn(64, outputs)),
        "attention": lambda: nn.Parameter(torch.zeros(1, step["heads"], 64, 64)),
        "pair_logits": lambda: nn.Parameter(torch.zeros(POLICY_SIZE)),
        "block": lambda: Block(step["graph"]),
        "sequence": lambda: nn.Sequential(*map(Block, step["graphs"])),
    }
    return makers[step["op"]]()


def attend(projected: Tensor, bias: Tensor) -> Tensor:
    queries, keys, values = torch.unflatten(projected, 2, (3, bias.shape[1], -1)).permute(2, 0, 3, 1, 4)
    return nn.functional.scaled_dot_product_attention(queries, keys, values, bias).transpose(1, 2).flatten(2)


def pick(table: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """`table[rows, columns]`, several times as fast."""
    return table.flatten().index_select(0, (rows * table.shape[1] + columns).flatten()).view_as(columns)


class Graph(nn.Module):
    """Each named step is an attribute, which may be called on its own or replaced."""

    pairs: Tensor
    origins: Tensor

    def __init__(self, graph: dict[str, Any]) -> None:
        super().__init__()
        self._graph = graph
        steps: list[Step] = graph["steps"]
        for step in steps:
            if step["name"]:
                setattr(self, step["name"], layer_of(step, steps[step["inputs"][0]]["channels"]))
            if step["op"] == "pair_logits":
                self._key_width, tables = _native.pair_places()
                pairs, origins = tables
                self.register_buffer("pairs", torch.tensor(pairs), persistent=False)
                self.register_buffer("origins", torch.tensor(origins), persistent=False)

    def _run(self, input: Tensor, last: int) -> list[Tensor]:
        """The results of the steps up to the `last`."""
        values = [input]
        for step in self._graph["steps"][1 : last + 1]:
            values.append(self._step(step, *(values[index] for index in step["inputs"])))
        return values

    def _step(self, step: Step, *inputs: Tensor) -> Tensor:
        if step["op"] in WEIGHTLESS:
            return WEIGHTLESS[step["op"]](step, *inputs)
        layer = getattr(self, step["name"])
        (x,) = inputs
        result: Tensor
        if step["op"] == "square_embedding":
            result = x + layer
        elif step["op"] == "attention":
            result = attend(x, layer)
        elif step["op"] == "pair_logits":
            products = self._products(x).index_select(1, self.pairs)
            result = products + x.flatten(1).index_select(1, self.origins) + layer
        else:
            result = layer(x)
        return result

    def _products(self, squares: Tensor) -> Tensor:
        """Each origin's query times each target's key."""
        queries = squares.narrow(2, 0, self._key_width)
        keys = squares.narrow(2, self._key_width, self._key_width)
        return (queries @ keys.mT).flatten(1)


class Block(Graph):
    """A graph inside another, such as a residual block or a head."""

    def forward(self, input: Tensor) -> Tensor:
        return self._run(input, self._graph["result"])[-1]

    def _logits_of(self, tokens: Tensor, rows: Tensor, moves: Tensor) -> Tensor:
        """A policy head's `self(tokens)[rows, moves]`, without the work for the other moves where it can."""
        step = self._graph["steps"][self._graph["result"]]
        if step["op"] != "pair_logits":
            return pick(self(tokens), rows, moves)
        squares = self._run(tokens, step["inputs"][0])[-1]
        products = pick(self._products(squares), rows, self.pairs[moves])
        bias: Tensor = getattr(self, step["name"])
        return products + pick(squares.flatten(1), rows, self.origins[moves]) + bias[moves]
