"""The run's optimisers for a PyTorch module. Their state has the names that the built-in trainer's has.

Muon is written a second time here, because a module's tensors and gradients stay in this process and on its device.
Torch's own takes only matrices, and rounds them to bf16. Both trainers are held to tests/support/optimiser_steps.json.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

MOMENTUM = 0.9
# The root mean square of a Muon step, in learning rates. It is about that of AdamW's, so that both can share a rate.
MUON_STEP = 0.25
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
NEWTON_SCHULZ_STEPS = 5


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1."""
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (torch.linalg.norm(matrix) + 1e-16)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = (quintic * gram @ gram + cubic * gram) @ matrix + linear * matrix
    return matrix


class Optimiser:
    """Weight decay applies to tensors with two or more dimensions, and Muon to those with four."""

    def __init__(self, parameters: Mapping[str, Tensor], kind: str, weight_decay: float) -> None:
        self.weight_decay = weight_decay
        self.named = {name: tensor for name, tensor in parameters.items() if tensor.requires_grad}
        if not self.named:
            raise ValueError("the module has no parameter to train")
        self.muon = {
            tensor: torch.zeros_like(tensor) for tensor in self.named.values() if kind == "muon" and tensor.ndim == 4
        }
        others = [tensor for tensor in self.named.values() if tensor not in self.muon]
        groups = [
            {"params": [tensor for tensor in others if tensor.ndim > 1], "weight_decay": weight_decay},
            {"params": [tensor for tensor in others if tensor.ndim <= 1], "weight_decay": 0.0},
        ]
        self.inner: torch.optim.Optimizer
        if kind == "sgd":
            self.inner = torch.optim.SGD(groups, momentum=MOMENTUM, foreach=True)
            self.prefixes = {"momentum_buffer": "sgd.momentum"}
        else:
            self.inner = torch.optim.AdamW(groups, foreach=True)
            self.prefixes = {"exp_avg": "adamw.mean", "exp_avg_sq": "adamw.square"}
        # Torch would make its state at the first step, but a run saves and restores it before.
        for tensor in others:
            self.inner.state[tensor] = {key: torch.zeros_like(tensor) for key in self.prefixes}
        self.set_steps(0)

    def set_steps(self, steps: int) -> None:
        for state in self.inner.state.values():
            state["step"] = torch.tensor(float(steps))

    def named_state(self) -> dict[str, Tensor]:
        named = {}
        for name, tensor in self.named.items():
            if tensor in self.muon:
                named[f"muon.mean.{name}"] = self.muon[tensor]
            else:
                named |= {f"{prefix}.{name}": self.inner.state[tensor][key] for key, prefix in self.prefixes.items()}
        return named

    def step(self, rate: float) -> None:
        """Follows the gradients, and clears them."""
        for group in self.inner.param_groups:
            group["lr"] = rate
        self.inner.step()
        with torch.no_grad():
            self.muon_step(rate)
        for tensor in self.named.values():
            tensor.grad = None

    def muon_step(self, rate: float) -> None:
        for tensor, mean in self.muon.items():
            if tensor.grad is None:
                continue
            mean.lerp_(tensor.grad, 1 - MOMENTUM)
            nesterov = mean.lerp(tensor.grad, 1 - MOMENTUM).flatten(1)
            size = MUON_STEP * max(nesterov.shape) ** 0.5
            tensor.mul_(1 - rate * self.weight_decay)
            tensor.sub_(orthogonalised(nesterov).view(tensor.shape), alpha=rate * size)
