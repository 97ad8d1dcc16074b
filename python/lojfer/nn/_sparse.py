"""The sparse network, in floats. Its layers are defined in Rust, for ONNX and for this module alike."""

import copy
import json
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._boards import encode
from .._environment import Environment
from .._evaluators import value_and_policy
from .._types import to_json
from ..features import FeatureFunction, trace
from ._graph import DEFAULT_SIZES, Block, EmbeddingBag, Graph, RowLogits

DEFAULTS = DEFAULT_SIZES["sparse"]
# Begins the names, in files, of the tensors that only training uses.
AUXILIARY = "auxiliary."
# The attributes that it plays with.
LAYERS = ("trunk", "value", "policy")
METHODS = {"forward", "activations", "outputs"}
# Random games, in whose positions two networks are compared.
PROBE_GAMES = 4
PROBE_PLIES = 100


class Sparse(Graph):
    """The `sparse` architecture. Its arguments are the keys of `[network]`. In play its weights are rounded."""

    trunk: EmbeddingBag
    value: Block
    policy: RowLogits

    def __init__(
        self,
        *,
        width: int = DEFAULTS["width"],
        value_hidden: int = DEFAULTS["value_hidden"],
        inputs: str = DEFAULTS["inputs"],
        features: FeatureFunction | str = "",
    ) -> None:
        features = trace(features)
        sizes = {"width": width, "value_hidden": value_hidden, "inputs": inputs, "features": features}
        description = {"architecture": "sparse", **sizes}
        super().__init__(json.loads(_native.graph(to_json(description))))
        self.description: dict[str, Any] = description
        self.encoder = f"sparse-{inputs}+{features}".removesuffix("+")
        self._padding = _native.padding(self.encoder)

    def activations(self, inputs: Tensor | Iterable[Any]) -> Tensor:
        """The trunk's units `[N, width]`, from 0 to 1, for a batch's `inputs` or for boards or FENs."""
        if not isinstance(inputs, Tensor):
            inputs = torch.from_numpy(encode(inputs, self.encoder)["inputs"]).to(self.trunk.weight.device)
        if not torch.compiler.is_compiling() and ((inputs < 0) & (inputs != self._padding)).any():
            raise ValueError(f"the batch was encoded for other inputs; this network needs the encoder `{self.encoder}`")
        trunk: Tensor = self.trunk(inputs)
        return trunk.clamp(0, 1)

    def outputs(self, activations: Tensor, moves: Tensor) -> tuple[Any, ...]:
        """The value and policy logits, from the trunk's units. A subclass adds its further outputs here."""
        return self.value(activations), self.policy(activations, moves)

    def forward(self, inputs: Tensor, moves: Tensor) -> tuple[Any, ...]:
        """From a batch's `inputs` and `moves` to logits `[N, 3]` and `[N, M]`. Those outside its `mask` mean nothing."""
        return self.outputs(self.activations(inputs), moves)


def stored_name(name: str) -> str:
    """What files call one of a sparse module's tensors."""
    return name if name.partition(".")[0] in LAYERS else AUXILIARY + name


def plain_copy(module: Sparse) -> Sparse:
    """The built-in network with this one's weights, on the CPU."""
    sizes = {key: value for key, value in module.description.items() if key != "architecture"}
    # It leaves the caller's random numbers as they were.
    with torch.random.fork_rng(devices=[]):
        plain = Sparse(**sizes)
    plain.load_state_dict({name: tensor for name, tensor in module.state_dict().items() if stored_name(name) == name})
    return plain.eval()


def is_plain(module: Sparse) -> bool:
    """Whether nothing but its weights can have been changed: it has no subclass, no other layer and no hook."""

    def structure(network: Sparse) -> list[object]:
        parts = [(name, part) for name, part in network.named_modules() if not name or stored_name(name) == name]
        return [
            (name, type(part), len(part._forward_hooks), len(part._forward_pre_hooks), vars(part).keys() & METHODS)
            for name, part in parts
        ]

    try:
        return structure(module) == structure(plain_copy(module))
    except RuntimeError:
        return False


def plays_as_plain(module: Sparse) -> bool:
    """Whether its value and its policy are those that the engine computes from its weights."""
    environment = Environment(PROBE_GAMES)
    boards = []
    for _ in range(PROBE_PLIES):
        environment.step(environment.sample())
        boards += [environment.board(game) for game in range(PROBE_GAMES)]
    batch = encode(boards, module.encoder)
    arrays = [torch.from_numpy(batch[key]) for key in ("inputs", "moves")]
    try:
        plain = plain_copy(module)
    except RuntimeError:
        return False
    with torch.no_grad():
        outputs = zip(value_and_policy(copy.deepcopy(module).cpu().float().eval()(*arrays)), plain(*arrays))
        return all(
            found is not None and found.shape == wanted.shape and found.allclose(wanted, atol=1e-5, equal_nan=True)
            for found, wanted in outputs
        )
