"""Training in PyTorch, by the keys of `[training]`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from .._types import Floats
from .optimiser import Optimiser
from .player import devices_of
from .wire import Message

AVERAGE = "average."
Columns: TypeAlias = dict[str, tuple[int, ...]]
"""The shape of each of a target's further labels, for one position."""


class Mismatch(Exception):
    """Stored tensors that are not the module's."""


def arrays(tensors: Mapping[str, Tensor]) -> dict[str, Floats]:
    return {name: tensor.detach().float().cpu().numpy() for name, tensor in tensors.items()}


def overwrite(tensors: Mapping[str, Tensor], stored: Mapping[str, Floats]) -> None:
    """Changes nothing unless all names and shapes agree."""
    for name in sorted({*tensors, *stored}):
        in_module = tuple(tensors[name].shape) if name in tensors else "missing"
        in_store = tuple(stored[name].shape) if name in stored else "missing"
        if in_module != in_store:
            raise Mismatch(f"the tensor `{name}` is {in_store} there, and {in_module} in the module")
    with torch.no_grad():
        for name, tensor in tensors.items():
            tensor.copy_(torch.from_numpy(stored[name]))


def checked_terms(terms: object) -> Mapping[Any, Tensor]:
    """What a user's loss has returned, if that is scalar tensors by name."""
    if (
        isinstance(terms, Mapping)
        and len(terms) > 0
        and all(isinstance(term, Tensor) and term.ndim == 0 for term in terms.values())
    ):
        return terms
    raise TypeError('a loss returns scalar tensors by name, such as {"value": ..., "policy": ...}')


def device_of(settings: dict[str, Any]) -> torch.device:
    (name,) = devices_of(settings["device"])
    return torch.device(name)


class Learner(ABC):
    """A network in training, with its optimiser and the moving average of its weights.

    `weights` are all the tensors that a run saves, and `parameters` those among them that it optimises. The binary
    decides each step's learning rate, and its share in the average.
    """

    def __init__(
        self,
        parameters: Mapping[str, Tensor],
        weights: dict[str, Tensor],
        loss: Callable[..., Any] | None,
        settings: dict[str, Any],
    ) -> None:
        self.device = device_of(settings)
        self.loss = loss
        self.settings = settings
        self.optimiser = Optimiser(parameters, settings["optimiser"], settings["weight_decay"])
        self.weights = weights
        is_averaged = settings["averaging_steps"] > 0
        self.averages = {name: tensor.clone() for name, tensor in self.weights.items() if is_averaged}
        self.loss_sums: dict[str, Tensor] = {}
        """Since they were last taken. They stay on the device, so that a step does not wait for it."""

    def column(self, request: Message, name: str, dtype: type = np.float32) -> Tensor:
        return torch.from_numpy(request.array(name, dtype, request.fields["rows"], -1)).to(self.device)

    def further_labels(self, request: Message, columns: Columns) -> dict[str, Tensor]:
        """The plies left, and the labels of the user's target."""
        labels = {"plies_left": self.column(request, "plies_left")[:, 0]}
        if columns:
            parts = torch.split(self.column(request, "extras"), [math.prod(shape) for shape in columns.values()], 1)
            for (name, shape), part in zip(columns.items(), parts):
                labels[name] = part.reshape(len(part), *shape)
        return labels

    @abstractmethod
    def loss_terms(self, request: Message, columns: Columns) -> Mapping[Any, Tensor]: ...

    def backward(self, objective: Tensor) -> None:
        torch.autograd.backward(objective)

    def learn(self, request: Message, columns: Columns) -> None:
        terms = self.loss_terms(request, columns)
        policy_weight = self.settings["policy_weight"]
        weighted = [term.float() * (policy_weight if name == "policy" else 1) for name, term in terms.items()]
        self.backward(torch.stack(weighted).sum())
        if self.loss is not None:
            self.check_finite(terms)
        self.optimiser.step(request.fields["rate"])
        for name, term in terms.items():
            self.loss_sums[str(name)] = self.loss_sums.get(str(name), 0) + term.detach().float()
        if self.averages:
            share = request.fields["averaging_share"]
            torch._foreach_lerp_(list(self.averages.values()), list(self.weights.values()), share)

    def check_finite(self, terms: Mapping[Any, Tensor]) -> None:
        """Refuses a step of the user's loss that would ruin the weights, while they can still be saved."""
        gradients = [tensor.grad for tensor in self.optimiser.named.values() if tensor.grad is not None]
        sums = [tensor.detach().float().sum() for tensor in [*terms.values(), *gradients]]
        if not torch.stack(sums).sum().isfinite():
            culprit = next((f"term `{name}`" for name, term in terms.items() if not term.isfinite()), "gradient")
            raise ValueError(f"the loss's {culprit} is NaN or infinite; mend it, or lower `training.learning_rate`")

    def take_losses(self) -> dict[str, float]:
        sums = self.loss_sums
        self.loss_sums = {}
        return {name: total.item() for name, total in sums.items()}

    def export(self) -> dict[str, Floats]:
        return arrays(self.averages or self.weights)

    def start_from(self, weights: dict[str, Floats]) -> None:
        overwrite(self.weights, weights)
        if self.averages:
            overwrite(self.averages, weights)

    def named_state(self) -> dict[str, Tensor]:
        averages = {AVERAGE + name: tensor for name, tensor in self.averages.items()}
        return self.weights | averages | self.optimiser.named_state()

    def state(self) -> dict[str, Floats]:
        return arrays(self.named_state())

    def restore(self, state: dict[str, Floats], steps: int) -> None:
        """Averaging may have been turned on or off since."""
        plain = {name: array for name, array in state.items() if not name.startswith(AVERAGE)}
        averages = {AVERAGE + name: state.get(AVERAGE + name, state[name]) for name in self.averages if name in state}
        overwrite(self.named_state(), plain | averages)
        self.optimiser.set_steps(steps)
