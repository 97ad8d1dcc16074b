"""The layers and heads that both deep architectures share. Tokens are `[N, 64, channels]`."""

import torch
from torch import Tensor, nn

from .. import _native
from .._types import POLICY_SIZE

VALUE_CHANNELS = 8
KEY_WIDTH = 16
ORIGIN_TERMS = 4


def plane_count(encoder: str) -> int:
    if encoder not in ("compact", "alphazero"):
        raise ValueError(f"a deep network's encoder is `compact` or `alphazero`, not `{encoder}`")
    return _native.sizes(encoder)[1][0]


def to_tokens(image: Tensor) -> Tensor:
    return image.flatten(2).transpose(1, 2)


class Convolution(nn.Conv2d):
    """A 3×3 convolution and its batch normalisation."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.05)

    def forward(self, input: Tensor) -> Tensor:
        normalised: Tensor = self.norm(super().forward(input))
        return normalised


class ValueHead(nn.Module):
    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.squares = nn.Linear(channels, VALUE_CHANNELS)
        self.hidden = nn.Linear(64 * VALUE_CHANNELS, hidden)
        self.pooled = nn.Linear(channels, hidden)
        # The fourth output, the plies left, serves only our own trainer.
        self.output = nn.Linear(hidden, 4)

    def forward(self, tokens: Tensor) -> Tensor:
        hidden = self.hidden(self.squares(tokens).relu().flatten(1)) + self.pooled(4 * (tokens.mean(1) - 0.5))
        logits: Tensor = self.output(hidden.relu())[:, :3]
        return logits


class AttentionPolicy(nn.Module):
    pairs: Tensor
    origins: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project = nn.Linear(channels, 2 * KEY_WIDTH + ORIGIN_TERMS)
        self.bias = nn.Parameter(torch.zeros(POLICY_SIZE))
        origin, target, under_promotion = torch.tensor(_native.move_outputs()).T
        self.register_buffer("pairs", 64 * origin + target, persistent=False)
        self.register_buffer("origins", ORIGIN_TERMS * origin + under_promotion, persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, own = self.project(tokens).split([KEY_WIDTH, KEY_WIDTH, ORIGIN_TERMS], dim=2)
        logits: Tensor = (queries @ keys.mT).flatten(1)[:, self.pairs] + own.flatten(1)[:, self.origins] + self.bias
        return logits


class PlanesPolicy(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.hidden = Convolution(channels, channels)
        self.output = nn.Linear(channels, POLICY_SIZE // 64)

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.output(to_tokens(self.hidden(torch.unflatten(tokens.mT, 2, (8, 8))).relu())).flatten(1)
        return logits
