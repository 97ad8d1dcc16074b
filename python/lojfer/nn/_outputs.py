"""What Lojfer asks of a user's module: its inputs, its first two outputs, and their usual losses."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from .. import _native
from .._evaluators import encoder_of, value_and_policy
from .._types import POLICY_SIZE
from ._deep import Deep
from ._graph import pick
from ._sparse import Sparse

# Where each encoder's planes of the opponent's pieces begin. The mover's come first.
OPPONENTS_PIECES = {"compact": 14, "alphazero": 6}
# The logit of an illegal move. It is finite, so that its label of zero cancels it.
MASKED = -1e4


def losses(batch: Mapping[str, Tensor], outputs: Any) -> dict[str, Tensor]:
    """The usual terms of the loss: the cross-entropies `value` and `policy`, the latter over the legal moves."""
    value, policy = value_and_policy(outputs)
    labels = batch["value"] * batch["weight"][:, None] if "inputs" in batch and "weight" in batch else batch["value"]
    return {
        "value": nn.functional.cross_entropy(value.float(), labels),
        "policy": nn.functional.cross_entropy(torch.where(batch["mask"], policy.float(), MASKED), batch["policy"]),
    }


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """The tensors that files store. Whole numbers and masks of infinities are constants of the graph."""
    tensors = model.state_dict()
    buffers = dict(model.named_buffers(remove_duplicate=False))
    floats = {name: tensor for name, tensor in tensors.items() if tensor.is_floating_point()}
    return {name: tensor for name, tensor in floats.items() if name not in buffers or not tensor.isinf().any()}


class Playable(nn.Module):
    """A module with its further inputs: from an encoder's planes to a value and a policy."""

    def __init__(self, model: nn.Module, encoder: str, extra_inputs: Callable[[Tensor], Tensor] | None) -> None:
        super().__init__()
        if not isinstance(model, nn.Module):
            raise TypeError(f"a model is a torch module, not {type(model).__name__}")
        if isinstance(extra_inputs, nn.Module) and extra_inputs.state_dict():
            raise TypeError("further inputs have no weights; put those in the model")
        if isinstance(model, Sparse):
            raise TypeError("a sparse network is no module of planes; name it in `training.model`")
        if encoder_of(model, encoder) != encoder:
            raise ValueError(f"the module's encoder is `{model.encoder}`, but the run's is `{encoder}`")
        self.model = model
        self.encoder = encoder
        self.extra_inputs = extra_inputs

    def inputs(self, planes: Tensor) -> Tensor:
        if self.extra_inputs is None:
            return planes
        pieces = torch.stack([planes.narrow(1, start, 6) for start in (0, OPPONENTS_PIECES[self.encoder])], 1)
        return torch.cat([planes, self.extra_inputs(pieces).float()], 1)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        value, policy = value_and_policy(self.model(self.inputs(planes)))
        if policy is None:
            policy = planes.new_zeros(planes.shape[0], POLICY_SIZE)
        return value, policy

    def listed(self, planes: Tensor, rows: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
        """The value, and the logits of these moves alone. The legal moves are a hundredth of all."""
        if isinstance(self.model, Deep) and not self.model._has_own_forward():
            return self.model._listed(self.inputs(planes), rows, moves)
        value, policy = self(planes)
        return value, pick(policy, rows, moves)

    def example(self, rows: int) -> Tensor:
        """Planes of random bits, where the module is."""
        _, channels = _native.sizes(self.encoder)
        bits = torch.rand(rows, channels, 8, 8, generator=torch.Generator().manual_seed(0)) < 0.1
        return bits.to(next(self.parameters(), bits).device).float()

    def check(self) -> None:
        """Refuses a module whose outputs a run cannot train."""
        with torch.no_grad():
            shapes = [tuple(output.shape) for output in self.eval()(self.example(2))]
        if shapes != [(2, 3), (2, POLICY_SIZE)]:
            raise ValueError(f"for 2 positions its value and policy have the shapes {shapes}, not (2, 3) and (2, 4672)")
