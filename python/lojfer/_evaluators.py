"""Users' evaluators, checked and put into the form that search reads."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._types import POLICY_SIZE, Evaluator, Floats

# How far rounding may take a value beyond -1 or 1.
VALUE_TOLERANCE = 0.01


def _chances(value: Floats, rows: int) -> Floats:
    """Win, draw and loss probabilities, from their logits or from one number from -1 to 1."""
    if value.shape not in [(rows,), (rows, 1), (rows, 3)]:
        raise ValueError(f"the evaluator's value has the shape {value.shape}, not ({rows},) or ({rows}, 3)")
    if not np.isfinite(value).all():
        raise ValueError("the evaluator gave a value that is not finite")
    if value.size == rows:
        if (abs(value) > 1 + VALUE_TOLERANCE).any():
            raise ValueError(
                f"the evaluator gave the value {value.flat[abs(value).argmax()]:g}, which is not from -1 to 1; "
                "scale it, as by tanh(centipawns / 400)"
            )
        win = (1 + value.reshape(rows).clip(-1, 1)) / 2
        return np.stack([win, np.zeros_like(win), 1 - win], axis=1, dtype=np.float32)
    odds = np.exp(value - value.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def value_and_policy(outputs: Any) -> tuple[Any, Any]:
    """The first two of any number of outputs, or those with these names."""
    if isinstance(outputs, Mapping) and {"value", "policy"} <= outputs.keys():
        return outputs["value"], outputs["policy"]
    if not isinstance(outputs, tuple | list) or len(outputs) < 2:
        raise TypeError(f"an evaluator must return (value, policy), not {type(outputs).__name__}")
    return outputs[0], outputs[1]


def is_torch_module(thing: object) -> bool:
    """It does not import torch, which is slow: if torch is not loaded, nothing is a module."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(thing, torch.nn.Module)


def is_sparse(thing: object) -> bool:
    """Whether it is a `lojfer.nn.Sparse`, or of a subclass."""
    return is_torch_module(thing) and encoder_of(thing).startswith("sparse")


def encoder_of(model: Any, default: str = "compact") -> str:
    """The encoder that a model's attribute names."""
    encoder = getattr(model, "encoder", None)
    # A module may well have a layer of that name.
    if encoder is None or is_torch_module(encoder):
        return default
    if not isinstance(encoder, str):
        raise TypeError(
            '`encoder` names a model\'s planes, "compact" or "alphazero"; to add planes, compute them in its `forward`, '
            "or give `inputs` to `lojfer.train`"
        )
    return encoder


def checked(model: Callable[..., Any]) -> Evaluator:
    """A callable that gives the model's outputs as chances and logits in 32 bits.

    It takes planes, or the sparse network's `inputs` and `moves`.
    """

    def evaluate(inputs: NDArray[Any], *moves: NDArray[Any]) -> tuple[Floats, Floats]:
        value, policy = value_and_policy(model(inputs, *moves))
        shape = (len(inputs), moves[0].shape[1] if moves else POLICY_SIZE)
        policy = np.broadcast_to(np.float32(0), shape) if policy is None else np.asarray(policy, np.float32)
        if policy.shape != shape:
            raise ValueError(f"the evaluator's policy has the shape {policy.shape}, not {shape}")
        return _chances(np.asarray(value, np.float32), len(inputs)), policy

    return evaluate
