"""Training a module over planes."""

import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._types import POLICY_SIZE
from ..nn._outputs import Playable, losses, weights_of
from .learner import Columns, Learner, checked_terms, device_of
from .player import autocast_dtype, unpack_planes
from .wire import Message


class ModuleLearner(Learner):
    def __init__(self, playable: Playable, loss: Callable[..., Any] | None, settings: dict[str, Any]) -> None:
        self.template = copy.deepcopy(playable).cpu().eval()
        """The untrained module, which players copy while this one is changing."""
        device = device_of(settings)
        self.playable = playable.to(device).train()
        self.dtype = autocast_dtype(settings["precision"], device, torch.bfloat16)
        super().__init__(dict(playable.model.named_parameters()), weights_of(playable.model), loss, settings)

    def default_losses(self, request: Message) -> dict[str, Tensor]:
        """They need only the legal moves, which come in rows that are padded with -1."""
        moves = self.column(request, "moves", np.int16).long()
        is_legal = moves >= 0
        rows = torch.arange(len(moves), device=self.device)[:, None]
        outputs = self.playable.listed(unpack_planes(request, self.device), rows, moves.clamp(min=0))
        policy = self.column(request, "policy") * is_legal
        return losses({"value": self.column(request, "value"), "policy": policy, "mask": is_legal}, outputs)

    def batch(self, request: Message, columns: Columns) -> dict[str, Tensor]:
        """The batch as a user's loss gets it."""
        rows = request.fields["rows"]
        column = functools.partial(self.column, request)
        # The padding, -1, goes to a further column that is then cut off.
        moves = column("moves", np.int16).long() % (POLICY_SIZE + 1)
        shape = (rows, POLICY_SIZE + 1)
        return self.further_labels(request, columns) | {
            "planes": self.playable.inputs(unpack_planes(request, self.device)),
            "value": column("value"),
            "policy": torch.zeros(shape, device=self.device).scatter_(1, moves, column("policy"))[:, :-1],
            "mask": torch.zeros(shape, dtype=torch.bool, device=self.device).scatter_(1, moves, True)[:, :-1],
        }

    def loss_terms(self, request: Message, columns: Columns) -> Mapping[Any, Tensor]:
        autocast = torch.autocast(self.device.type, self.dtype, enabled=self.dtype is not None)
        if self.loss is None:
            with autocast:
                return self.default_losses(request)
        batch = self.batch(request, columns)
        with autocast:
            return checked_terms(self.loss(batch, self.playable.model(batch["planes"])))
