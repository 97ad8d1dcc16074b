"""Training runs and sweeps, by way of the `lojfer` binary."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ._command import Log, config_arguments, print_progress, started
from ._evaluators import encoder_of, is_sparse
from ._games import Games
from ._names import given_name
from ._types import GameArrays, PathLike, Settings
from .features import FeatureFunction, trace


def run_json(arguments: list[str], log: Log) -> dict[str, Any]:
    output = b""
    try:
        with started(arguments, log) as (_, results):
            output = results.read()
    except RuntimeError:
        # A sweep with failed runs still has results, which name them.
        if not output:
            raise
    return dict(json.loads(output))


def trust_flag(trust_code: bool) -> list[str]:
    return ["--trust-code"] if trust_code else []


def train_arguments(
    config: PathLike | None,
    out: PathLike | None,
    minutes: float | None,
    overrides: Settings | None,
    fork: str | None,
    trust_code: bool,
) -> list[str]:
    flags = [f"--{name}={value}" for name, value in [("minutes", minutes), ("fork", fork)] if value is not None]
    return [*flags, *trust_flag(trust_code), *config_arguments(config, out, overrides)]


def _train_with_host(arguments: list[str], given: dict[str, Any], log: Log) -> dict[str, Any]:
    """Runs the binary while this process serves it the `given` objects."""
    from ._host import Server

    with Server(given) as server:
        try:
            with started(arguments, log, server.path) as (_, results):
                # Reading the descriptor takes no lock, which would hold up closing the stream after Ctrl-C.
                output = server.run_callbacks_until(lambda: _read_to_end(os.dup(results.fileno())))
        except (RuntimeError, ValueError):
            if server.error is None:
                raise
        if server.error is not None:
            raise server.error
    return dict(json.loads(output))


def _read_to_end(descriptor: int) -> bytes:
    with open(descriptor, "rb") as stream:
        return stream.read()


def _default_module(inputs: Callable[[Any], Any]) -> str:
    """The small ResNet of the config `module`, with room for these further planes."""
    import torch

    count = inputs(torch.zeros(2, 2, 6, 8, 8)).shape[1]
    return f"lojfer.nn:ResNet(blocks=2, channels=16, value_hidden=32, extra_planes={count})"


def train(
    config: PathLike | None = None,
    out: PathLike | None = None,
    *,
    minutes: float | None = None,
    overrides: Settings | None = None,
    fork: str | None = None,
    trust_code: bool = False,
    log: Log = print_progress,
    model: Any = None,
    loss: Callable[[dict[str, Any], Any], Any] | None = None,
    target: Callable[[GameArrays], Any] | None = None,
    inputs: Callable[[Any], Any] | None = None,
    on_generation: Callable[[dict[str, Any]], object] | None = None,
    heads: Mapping[str, str] | None = None,
    features: FeatureFunction | str | None = None,
    starts: Callable[[dict[str, Any] | None, Games | None], Iterable[Any] | None] | None = None,
) -> dict[str, Any]:
    """Trains or resumes a run as `lojfer train` does, and returns its `run`, `network` and last `metrics`.

    `overrides` are keys such as `{"selfplay.nodes": 64}`. `log` is given each line of progress, on another thread.
    Ctrl-C saves the run before it raises KeyboardInterrupt, and SIGTERM before SystemExit. `trust_code` allows the
    Python code that a stored run names, even if you have not trained with it before.

    The rest put your own code into the run, and docs/own-ideas.md explains them. `target(game)` labels a game, and
    `heads` name a loss for each further label. `features(us, them)` adds sparse inputs. `starts(metrics, games)` gives
    the positions that games begin from. `loss(batch, outputs)` returns named terms. `model` is a torch module, which
    is trained in place, and `inputs(pieces)` returns further planes for one. `on_generation(metrics)` stops the run by
    returning True.
    """
    given = {
        "training.model" if is_sparse(model) else "network.module": model,
        "network.extra_inputs": inputs,
        "training.loss": loss,
        "replay.value_target": target,
        "run.starts": starts,
        "run.on_generation": on_generation,
    }
    given = {key: thing for key, thing in given.items() if thing is not None}
    keys: dict[str, Any] = {key: given_name(thing) for key, thing in given.items()}
    if heads is not None:
        if not isinstance(heads, Mapping):
            raise TypeError('`heads` gives each label its loss, as in {"captures": "mse"}')
        keys["training.auxiliary_heads"] = "; ".join(f"{name}: {kind}" for name, kind in heads.items())
    if features is not None:
        keys["network.features"] = trace(features)
    if clashes := keys.keys() & (overrides or {}).keys():
        raise ValueError(f"`{min(clashes)}` is both an override and an argument")

    if is_sparse(model):
        if features is not None:
            raise ValueError("a sparse model has its own `features`; give them to it")
        keys |= {f"network.{key}": size for key, size in getattr(model, "description", {}).items()}
    elif model is not None or inputs is not None:
        if model is not None and encoder_of(model, ""):
            keys["network.encoder"] = encoder_of(model)
        if config is None and fork is None:
            config = "module"
            # Without a directory, the name would resume a run that is called `module`.
            out = "runs/module" if out is None else out
            if model is None and inputs is not None:
                keys["network.module"] = _default_module(inputs)
    arguments = ["train", *train_arguments(config, out, minutes, keys | dict(overrides or {}), fork, trust_code)]
    return _train_with_host(arguments, given, log) if given else run_json(arguments, log)


def sweep(
    file: PathLike,
    out: PathLike | None = None,
    *,
    overrides: Settings | None = None,
    trust_code: bool = False,
    log: Log = print_progress,
) -> dict[str, Any]:
    """Runs or resumes a sweep as `lojfer sweep` does, and returns its `results.json`. A failed run has an `error`."""
    return run_json(["sweep", *trust_flag(trust_code), *config_arguments(file, out, overrides)], log)
