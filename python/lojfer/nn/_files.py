"""Modules from and to network files."""

import json
import os
from pathlib import Path
from typing import TypeAlias

import torch

from .. import _native
from .._types import PathLike, to_json
from ._deep import Deep, ResNet, Transformer
from ._sparse import Sparse

Network: TypeAlias = Sparse | Deep
ARCHITECTURES: dict[str, type[Network]] = {"sparse": Sparse, "resnet": ResNet, "transformer": Transformer}


def _stored(module: Network) -> dict[str, torch.Tensor]:
    return {name: tensor for name, tensor in module.state_dict().items() if not name.endswith("num_batches_tracked")}


def load(source: PathLike) -> Network:
    """The network in a file, a run, `RUN@GENERATION` or `default`, on the CPU and in evaluation mode."""
    head, path = ("", Path(source)) if os.path.isfile(source) else _native.read_player(os.fspath(source))[:2]
    description, encoder, arrays = _native.read_network(head, path)
    sizes = json.loads(description)
    try:
        name = sizes.pop("architecture")
        # Loading leaves the caller's random numbers as they were.
        with torch.random.fork_rng(devices=[]):
            module = ARCHITECTURES[name](**sizes) if name in ARCHITECTURES else Deep(architecture=name, **sizes)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: this version has no network such as {description}") from error
    shapes = {name: tuple(tensor.shape) for name, tensor in _stored(module).items()}
    if encoder != _native.sizes(module.encoder)[0] or shapes != {name: array.shape for name, array in arrays.items()}:
        raise ValueError(f"{path}: its tensors or its encoder are not those of {description}")
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()}, strict=False)
    return module.eval()


def _content(module: Network) -> bytes:
    arrays = {name: tensor.float().cpu().numpy() for name, tensor in _stored(module).items()}
    return _native.network_bytes(to_json(module.description), _native.sizes(module.encoder)[0], arrays)


def save(module: Network, path: PathLike) -> None:
    """Writes a network file that every Lojfer command can play with. It replaces no other kind of file."""
    if not isinstance(module, Sparse | Deep):
        raise TypeError("only Sparse, ResNet and Transformer have a file format; other modules play as evaluators")
    _native.write_network(path, _content(module))
