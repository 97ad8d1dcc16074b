"""The transformer over the squares."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from ._heads import AttentionPolicy, ValueHead, plane_count, to_tokens


class Layer(nn.Module):
    def __init__(self, width: int, heads: int, expansion: int) -> None:
        super().__init__()
        inner = heads * math.ceil(width / heads)
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query_key_value, self.mix = nn.Linear(width, 3 * inner), nn.Linear(inner, width)
        self.square_bias = nn.Parameter(torch.zeros(1, heads, 64, 64))
        self.widen, self.narrow = nn.Linear(width, expansion * width), nn.Linear(expansion * width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.query_key_value(self.attention_norm(tokens)).unflatten(2, (3, self.square_bias.shape[1], -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, self.square_bias)
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        return torch.add(tokens, self.narrow(self.widen(self.feed_norm(tokens)).relu()))


class Transformer(nn.Module):
    """The `transformer` architecture. Its arguments are the keys of `[network]`."""

    def __init__(
        self,
        *,
        encoder: str = "compact",
        layers: int = 2,
        width: int = 32,
        heads: int = 2,
        expansion: int = 2,
        value_hidden: int = 64,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.description: dict[str, Any] = {
            "architecture": "transformer",
            "encoder": encoder,
            "layers": layers,
            "width": width,
            "heads": heads,
            "expansion": expansion,
            "value_hidden": value_hidden,
        }
        self.embedding = nn.Linear(plane_count(encoder), width)
        self.squares = nn.Parameter(0.3 * torch.randn(64, width))
        self.layers = nn.Sequential(*(Layer(width, heads, expansion) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)
        self.value, self.policy = ValueHead(width, value_hidden), AttentionPolicy(width)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """From `[N, C, 8, 8]` to logits `[N, 3]` and `[N, 4672]`."""
        tokens = self.norm(self.layers(self.embedding(to_tokens(planes)) + self.squares))
        return self.value(tokens), self.policy(tokens)
