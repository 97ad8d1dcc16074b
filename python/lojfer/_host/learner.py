"""Training the user's module, by the keys of `[training]`."""

import copy
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._types import POLICY_SIZE, Floats
from ..nn._outputs import Playable, losses, weights_of
from .optimiser import Optimiser
from .player import devices_of, half_kind, unpack_planes
from .wire import Message

AVERAGE = "average."


class Mismatch(Exception):
    """Stored tensors that are not the module's."""


def arrays(tensors: Mapping[str, Tensor]) -> dict[str, Floats]:
    return {name: tensor.detach().float().cpu().numpy() for name, tensor in tensors.items()}


def overwrite(tensors: Mapping[str, Tensor], stored: Mapping[str, Floats]) -> None:
    """Changes nothing unless all names and shapes agree."""
    for name in sorted({*tensors, *stored}):
        own, found = (tuple(side[name].shape) if name in side else "missing" for side in (tensors, stored))
        if own != found:
            raise Mismatch(f"the tensor `{name}` is {found} there, and {own} in the module")
    with torch.no_grad():
        for name, tensor in tensors.items():
            tensor.copy_(torch.from_numpy(stored[name]))


class Learner:
    def __init__(self, playable: Playable, loss: Callable[..., Any] | None, settings: dict[str, Any]) -> None:
        self.template = copy.deepcopy(playable).cpu().eval()
        """The untrained module, which players copy while this one is changing."""
        (device,) = devices_of(settings["device"])
        self.device = torch.device(device)
        self.playable = playable.to(self.device).train()
        self.loss = loss
        self.settings = settings
        self.kind = half_kind(settings["precision"], self.device, torch.bfloat16)
        self.optimiser = Optimiser(playable.model, settings["optimiser"], settings["weight_decay"])
        self.weights = weights_of(playable.model)
        is_averaged = settings["averaging_steps"] > 0
        self.averages = {name: tensor.clone() for name, tensor in self.weights.items() if is_averaged}
        self.steps = 0
        self.unread: dict[str, Tensor] = {}

    def column(self, request: Message, name: str, kind: type = np.float32) -> Tensor:
        return torch.from_numpy(request.array(name, kind, request.fields["rows"], -1)).to(self.device)

    def usual_losses(self, request: Message) -> dict[str, Tensor]:
        """They need only the legal moves, which come in rows that are padded with -1."""
        moves = self.column(request, "moves", np.int16).long()
        is_legal = moves >= 0
        rows = torch.arange(len(moves), device=self.device)[:, None]
        outputs = self.playable.listed(unpack_planes(request, self.device), rows, moves.clamp(min=0))
        policy = self.column(request, "policy") * is_legal
        return losses({"value": self.column(request, "value"), "policy": policy, "mask": is_legal}, outputs)

    def batch(self, request: Message, columns: dict[str, tuple[int, ...]]) -> dict[str, Tensor]:
        """As a user's loss gets it."""
        rows = request.fields["rows"]
        column = functools.partial(self.column, request)
        # The padding, -1, goes to a further column that is then cut off.
        moves = column("moves", np.int16).long() % (POLICY_SIZE + 1)
        shape = (rows, POLICY_SIZE + 1)
        batch = {
            "planes": self.playable.inputs(unpack_planes(request, self.device)),
            "value": column("value"),
            "policy": torch.zeros(shape, device=self.device).scatter_(1, moves, column("policy"))[:, :-1],
            "mask": torch.zeros(shape, dtype=torch.bool, device=self.device).scatter_(1, moves, True)[:, :-1],
            "plies_left": column("plies_left")[:, 0],
        }
        if columns:
            parts = torch.split(column("extras"), [math.prod(own) for own in columns.values()], 1)
            batch |= {name: part.reshape(rows, *own) for (name, own), part in zip(columns.items(), parts)}
        return batch

    def learn(self, request: Message, columns: dict[str, tuple[int, ...]]) -> None:
        batch = None if self.loss is None else self.batch(request, columns)
        with torch.autocast(self.device.type, self.kind, enabled=self.kind is not None):
            if self.loss is None or batch is None:
                terms = self.usual_losses(request)
            else:
                terms = self.loss(batch, self.playable.model(batch["planes"]))
        is_scalar = (
            [isinstance(term, Tensor) and term.ndim == 0 for term in terms.values()]
            if isinstance(terms, Mapping)
            else []
        )
        if not is_scalar or not all(is_scalar):
            raise TypeError('a loss returns scalar tensors by name, such as {"value": ..., "policy": ...}')
        weighted = [
            term.float() * (self.settings["policy_weight"] if name == "policy" else 1) for name, term in terms.items()
        ]
        self.steps += 1
        self.optimiser.step(torch.stack(weighted).sum(), request.fields["rate"])
        for name, term in terms.items():
            self.unread[str(name)] = self.unread.get(str(name), 0) + term.detach().float()
        if self.averages:
            # Early on the average reaches back over a quarter of the steps, so that the random start soon fades.
            reach = max(1, min(self.steps / 4, self.settings["averaging_steps"]))
            torch._foreach_lerp_(list(self.averages.values()), list(self.weights.values()), 1 / reach)

    def take_losses(self) -> dict[str, float]:
        sums, self.unread = self.unread, {}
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
        self.steps = steps
        self.optimiser.set_steps(steps)
