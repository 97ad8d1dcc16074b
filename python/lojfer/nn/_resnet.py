"""The residual tower."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from ._heads import AttentionPolicy, Convolution, PlanesPolicy, ValueHead, plane_count, to_tokens

SQUEEZE = 4


class Block(nn.Module):
    def __init__(self, channels: int, pools: bool, excites: bool) -> None:
        super().__init__()
        self.first, self.second = Convolution(channels, channels), Convolution(channels, channels)
        # Each block starts as nearly the identity.
        nn.init.constant_(self.second.norm.weight, 0.1)
        self.pooling = nn.Linear(2 * channels, channels) if pools else None
        self.squeeze = nn.Linear(channels, math.ceil(channels / SQUEEZE)) if excites else None
        self.excite = nn.Linear(math.ceil(channels / SQUEEZE), 2 * channels) if excites else None

    def forward(self, image: Tensor) -> Tensor:
        inner = self.first(image).relu()
        if self.pooling:
            inner = inner + self.pooling(torch.cat([inner.mean((2, 3)), inner.amax((2, 3))], 1))[..., None, None]
        branch = self.second(inner)
        if self.squeeze and self.excite:
            gate, shift = self.excite(self.squeeze(branch.mean((2, 3))).relu())[..., None, None].chunk(2, 1)
            branch = branch * gate.sigmoid() + shift
        return torch.relu(branch + image)


class ResNet(nn.Module):
    """The `resnet` architecture. Its arguments are the keys of `[network]`."""

    def __init__(
        self,
        *,
        encoder: str = "compact",
        blocks: int = 4,
        channels: int = 32,
        squeeze_excitation: bool = False,
        global_pooling: bool = False,
        policy_head: str = "attention",
        value_hidden: int = 64,
    ) -> None:
        super().__init__()
        if policy_head not in ("attention", "planes"):
            raise ValueError(f"`policy_head` is `attention` or `planes`, not `{policy_head}`")
        self.encoder = encoder
        self.description: dict[str, Any] = {
            "architecture": "resnet",
            "encoder": encoder,
            "blocks": blocks,
            "channels": channels,
            "squeeze_excitation": squeeze_excitation,
            "global_pooling": global_pooling,
            "policy_head": policy_head,
            "value_hidden": value_hidden,
        }
        self.stem = Convolution(plane_count(encoder), channels)
        tower = (Block(channels, global_pooling and index % 2 == 1, squeeze_excitation) for index in range(blocks))
        self.blocks = nn.Sequential(*tower)
        self.value = ValueHead(channels, value_hidden)
        self.policy = AttentionPolicy(channels) if policy_head == "attention" else PlanesPolicy(channels)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """From `[N, C, 8, 8]` to logits `[N, 3]` and `[N, 4672]`."""
        tokens = to_tokens(self.blocks(self.stem(planes).relu()))
        return self.value(tokens), self.policy(tokens)
