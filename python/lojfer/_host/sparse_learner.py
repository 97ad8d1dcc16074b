"""Training the sparse network under the user's loss or model. Its saved state is that of the built-in trainer."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _native
from .._types import Floats
from ..nn._graph import RELATED_INPUTS
from ..nn._outputs import losses, weights_of
from ..nn._sparse import AUXILIARY, Sparse, plays_as_plain, stored_name
from .learner import Columns, Learner, arrays, checked_terms, device_of
from .wire import Message

TRUNK = "trunk.weight"
SHARED = "trunk.shared"
FACTORS = "trunk.factors"


def check_model(model: object, network: Mapping[str, Any]) -> None:
    """Refuses a model that is not the run's network in play."""
    if not isinstance(model, Sparse):
        raise TypeError(f"it must be a lojfer.nn.Sparse, not {type(model).__name__}; any other is a `network.module`")
    for key, own in model.description.items():
        if own != network[key]:
            raise ValueError(f"its `{key}` is {own!r}, and the run's {network[key]!r}; set `network.{key}`")
    if not plays_as_plain(model):
        raise ValueError("in evaluation mode its value and policy must be those of nn.Sparse, which plays the games")


class SparseLearner(Learner):
    """The optimiser moves the trunk's table in three parts: each input's own row, its group's, and its factors'.

    The model's table is their sum, so it is an ordinary `nn.Sparse` to the user's code.
    """

    def __init__(self, model: Sparse, loss: Callable[..., Any] | None, settings: dict[str, Any]) -> None:
        device = device_of(settings)
        self.model = model.to(device).train()
        self.table = model.trunk.weight
        rows, width = self.table.shape
        count, terms = _native.factors(model.encoder)
        inputs, factors, scales = torch.tensor(terms, device=device).view(-1, 3).unbind(1)
        self.terms = (inputs.long(), factors.long(), scales[:, None])
        parts = {TRUNK: self.table.detach().clone(), SHARED: self.table.new_zeros(rows // RELATED_INPUTS, width)}
        if count:
            parts[FACTORS] = self.table.new_zeros(count, width)
        self.parts = {name: part.requires_grad_(self.table.requires_grad) for name, part in parts.items()}
        parameters = {stored_name(name): tensor for name, tensor in model.named_parameters()}
        weights = {stored_name(name): tensor for name, tensor in weights_of(model).items()}
        weights |= {name: part.detach() for name, part in self.parts.items()}
        super().__init__(parameters | self.parts, weights, loss, settings)
        self.folded = self.refold()

    def fold(self, parts: Mapping[str, Tensor]) -> Tensor:
        table = (parts[TRUNK].view(len(parts[SHARED]), RELATED_INPUTS, -1) + parts[SHARED][:, None]).flatten(0, 1)
        if FACTORS not in parts:
            return table
        inputs, factors, scales = self.terms
        return table.index_add(0, inputs, parts[FACTORS].index_select(0, factors) * scales)

    def refold(self) -> Tensor:
        """Brings the model's table up to date, and returns the sum through which its gradient reaches the parts."""
        folded = self.fold(self.parts)
        with torch.no_grad():
            self.table.copy_(folded)
        return folded

    def loss_terms(self, request: Message, columns: Columns) -> Mapping[Any, Tensor]:
        inputs = self.column(request, "inputs", np.int16).long()
        moves = self.column(request, "moves", np.int16).long().view(len(inputs), -1, 3)
        weighted_value = self.column(request, "value")
        weight = weighted_value.sum(1)
        batch = {
            "inputs": inputs.masked_fill(inputs < 0, self.model._padding or -1),
            "moves": moves.clamp(min=0),
            "mask": moves[:, :, 0] >= 0,
            "policy": self.column(request, "policy"),
            "value": weighted_value / weight[:, None],
            "weight": weight,
        }
        if clashes := batch.keys() & columns.keys():
            raise ValueError(f"a label cannot be called `{min(clashes)}`, which every batch has")
        batch |= self.further_labels(request, columns)
        return checked_terms((self.loss or losses)(batch, self.model(batch["inputs"], batch["moves"])))

    def backward(self, objective: Tensor) -> None:
        super().backward(objective)
        if self.table.grad is not None:
            torch.autograd.backward(self.folded, self.table.grad)
            self.table.grad = None

    def learn(self, request: Message, columns: Columns) -> None:
        # The running means of rarely used rows fade into subnormal numbers, on which many processors crawl.
        torch.set_flush_denormal(True)
        super().learn(request, columns)
        self.folded = self.refold()

    def export(self) -> dict[str, Floats]:
        weights = self.averages or self.weights
        stored = {name: tensor for name, tensor in weights.items() if name not in self.parts}
        return arrays(stored | {TRUNK: self.fold(weights)})

    def start_from(self, weights: dict[str, Floats]) -> None:
        """Further parameters keep their start, unless the file has them too."""
        own = arrays(self.weights)
        fits = {name for name, array in weights.items() if name in own and own[name].shape == array.shape}
        start = {name: array for name, array in own.items() if name.startswith(AUXILIARY)}
        start |= {name: np.zeros_like(own[name]) for name in self.parts}
        start |= {name: array for name, array in weights.items() if name in fits or not name.startswith(AUXILIARY)}
        super().start_from(start)
        self.folded = self.refold()

    def restore(self, state: dict[str, Floats], steps: int) -> None:
        super().restore(state, steps)
        self.folded = self.refold()
