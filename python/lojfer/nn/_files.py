"""Modules from and to network files."""

import copy
import json
import os
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast, overload

import torch

from .. import _native
from .._boards import encode
from .._evaluators import encoder_of, value_and_policy
from .._types import PathLike, to_json
from ._deep import Deep, ResNet, Transformer
from ._export import export_graph
from ._outputs import Playable, weights_of
from ._sparse import AUXILIARY, Sparse, plays_as_plain, stored_name

Network: TypeAlias = Sparse | Deep
ARCHITECTURES: dict[str, type[Network]] = {"sparse": Sparse, "resnet": ResNet, "transformer": Transformer}
M = TypeVar("M", bound=torch.nn.Module)
PARALLEL_WRAPPERS = (torch.nn.DataParallel, torch.nn.parallel.DistributedDataParallel)
# The attributes under which torch.compile and those wrappers keep the module.
COMPILED = "_orig_mod"
PARALLEL = "module."
HEADS = AUXILIARY + "heads."


def _unwrapped(module: torch.nn.Module) -> torch.nn.Module:
    if isinstance(module, PARALLEL_WRAPPERS):
        return _unwrapped(module.module)
    inner = module._modules.get(COMPILED)
    return module if inner is None else _unwrapped(inner)


def _uncompiled(name: str) -> str:
    return ".".join(part for part in name.split(".") if part != COMPILED)


def _renamed(stored: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """The stored tensors under a module's own `names`, whichever of the two was wrapped."""
    own = {_uncompiled(name): name for name in names}
    plain = {_uncompiled(name): tensor for name, tensor in stored.items()}
    if plain.keys() == {PARALLEL + name for name in own}:
        plain = {name.removeprefix(PARALLEL): tensor for name, tensor in plain.items()}
    return {own.get(name, name): tensor for name, tensor in plain.items()}


def _stored(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    return {name: tensor for name, tensor in module.state_dict().items() if not name.endswith("num_batches_tracked")}


def _shapes(tensors: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}


def _built_in(description: Mapping[str, Any]) -> Network:
    sizes = dict(description)
    name = sizes.pop("architecture")
    sizes.pop("trained_positions", None)
    sizes.pop("rules", None)
    # It leaves the caller's random numbers as they were.
    with torch.random.fork_rng(devices=[]):
        return ARCHITECTURES[name](**sizes) if name in ARCHITECTURES else Deep(architecture=name, **sizes)


def _auxiliary_for(module: Sparse, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """A file's tensors under the module's names. A plain one gets the file's `heads`, and ignores a subclass's tensors."""
    if type(module) is not Sparse:
        return {name.removeprefix(AUXILIARY): array for name, array in arrays.items()}
    heads = torch.nn.Module()
    for name, array in arrays.items():
        if name.startswith(HEADS) and name.endswith(".weight") and array.ndim == 2:
            with torch.random.fork_rng(devices=[]):
                # A head may have the name of one of a module's methods, which `add_module` would refuse.
                heads._modules[name.split(".")[2]] = torch.nn.Linear(*reversed(array.shape))
    if heads._modules:
        module.heads = heads
    own = {stored_name(name) for name in module.state_dict()}
    kept = (name for name in arrays if name in own or not name.startswith(AUXILIARY))
    return {name.removeprefix(AUXILIARY): arrays[name] for name in kept}


@overload
def load(source: PathLike) -> Network: ...
@overload
def load(source: PathLike, into: M) -> M: ...
def load(source: PathLike, into: torch.nn.Module | None = None) -> torch.nn.Module:
    """The network in a file, a run, `RUN@GENERATION` or `default`, in evaluation mode.

    A built-in architecture is made on the CPU. A module of your own needs an instance to load the weights `into`.
    Its attribute `rules` names those that it was trained under, and `save` and `Player` read that.
    """
    head = ""
    path: Path | None
    if os.path.isfile(source):
        path = Path(source)
    else:
        head, path, _ = _native.read_player(os.fspath(source))
    description, encoder, arrays = _native.read_network(head, path)
    sizes = json.loads(description)
    if into is None and sizes["architecture"] == "module":
        raise ValueError(f"{path}: it holds the weights of {sizes['module']}; pass such a module as `into`")
    try:
        module = _built_in(sizes) if into is None else into
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: this version has no network such as {description}") from error
    if into is None and encoder != _native.sizes(encoder_of(module))[0]:
        raise ValueError(f"{path}: its encoder is not that of {description}")
    inner = _unwrapped(module)
    if isinstance(inner, Sparse):
        if sizes.get("features", "") != inner.description["features"]:
            raise ValueError(f"{path}: its features are not those of this {type(inner).__name__}")
        arrays = _auxiliary_for(inner, arrays)
    wanted = _shapes(weights_of(inner))
    arrays = _renamed(arrays, wanted)
    found = _shapes(arrays)
    if differing := [name for name in {**wanted, **found} if wanted.get(name) != found.get(name)]:
        name = differing[0]
        whose = description if into is None else f"this {type(inner).__name__}"
        raise ValueError(
            f"{path}: its tensors are not those of {whose}: `{name}` is {found.get(name, 'missing')} in the file, "
            f"and {wanted.get(name, 'missing')} in the module"
        )
    inner.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()}, strict=False)
    if isinstance(getattr(inner, "rules", ""), str):
        cast(Any, inner).rules = sizes.get("rules", "chess")
    return module.eval()


def _is_built_in(module: torch.nn.Module) -> bool:
    """Whether its description and its weights say all there is to it."""
    if isinstance(module, Sparse):
        return plays_as_plain(module)
    if not isinstance(module, Deep):
        return False
    plain = _built_in(module.description)
    if _shapes(_stored(module)) != _shapes(_stored(plain)) or module.encoder != plain.encoder:
        return False
    duplicate = copy.deepcopy(module).cpu().float().eval()
    plain.load_state_dict(duplicate.state_dict())
    planes = torch.from_numpy(encode([_native.Board()], plain.encoder)["planes"])
    with torch.no_grad():
        outputs = zip(value_and_policy(duplicate(planes)), plain.eval()(planes))
        return all(
            found is not None and found.shape == wanted.shape and found.allclose(wanted, rtol=0, atol=0, equal_nan=True)
            for found, wanted in outputs
        )


def content_of(module: torch.nn.Module) -> bytes:
    """The bytes of the module's network file."""
    return _content(module, _is_built_in(module))


def _content(module: torch.nn.Module, is_built_in: bool) -> bytes:
    encoder = encoder_of(module)
    if is_built_in:
        description = cast(Network, module).description
    elif encoder.startswith("sparse"):
        raise TypeError(
            "a sparse network with another value or policy has no file format; `lojfer.Player(module)` plays it"
        )
    else:
        description = {"architecture": "module", "module": f"<given>:{type(module).__name__}", "encoder": encoder}
        description |= {"extra_inputs": "", **export_graph(Playable(module, encoder, None))}
    if isinstance(rules := getattr(module, "rules", None), str) and _native.Board(rules=rules).rules != "chess":
        description = description | {"rules": rules}
    arrays = {name: tensor.float().cpu().numpy() for name, tensor in weights_of(module).items()}
    if isinstance(module, Sparse):
        arrays = {stored_name(name): array for name, array in arrays.items()}
    return _native.network_bytes(to_json(description), _native.sizes(encoder)[0], arrays)


def save(module: torch.nn.Module, path: PathLike) -> None:
    """Writes a network file that every Lojfer command can play with. It replaces no other kind of file.

    Any module other than an unchanged built-in one is stored with its graph, and plays from that on the CPU.
    """
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"only a torch module has a file format; {type(module).__name__} plays as an evaluator")
    module = _unwrapped(module)
    is_built_in = _is_built_in(module)
    content = _content(module, is_built_in)
    if not is_built_in:
        with tempfile.TemporaryDirectory() as folder:
            # The runtime may lack one of the graph's operators.
            Path(folder, "network").write_bytes(content)
            _native.Player("", Path(folder, "network"), to_json({"name": type(module).__name__}), None)
    _native.write_network(path, content)
