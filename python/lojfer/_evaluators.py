"""Users' evaluators, checked and put into the form that search reads."""

import sys
from typing import Any

import numpy as np

from ._types import POLICY_SIZE, Evaluator, Floats


def _chances(value: Floats, rows: int) -> Floats:
    if value.shape not in [(rows,), (rows, 1), (rows, 3)]:
        raise ValueError(f"the evaluator's value has the shape {value.shape}, not ({rows},) or ({rows}, 3)")
    if not np.isfinite(value).all():
        raise ValueError("the evaluator gave a value that is not finite")
    if value.size == rows:
        win = (1 + value.reshape(rows).clip(-1, 1)) / 2
        return np.stack([win, np.zeros_like(win), 1 - win], axis=1, dtype=np.float32)
    odds = np.exp(value - value.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def adapt(model: Any, device: str, precision: str) -> tuple[Evaluator, str]:
    """A callable that gives chances and logits in 32 bits, and its encoder. Only a torch module has a device."""
    encoder, torch = getattr(model, "encoder", None), sys.modules.get("torch")
    # A module may well have a layer of that name.
    encoder = encoder if isinstance(encoder, str) else "compact"
    if encoder.startswith("sparse"):
        raise TypeError("a sparse network plays from its file: use `lojfer.nn.save`, and give the path")
    if torch is not None and isinstance(model, torch.nn.Module):
        from .nn._play import evaluator

        model = evaluator(model, device, precision)

    def evaluate(planes: Floats) -> tuple[Floats, Floats]:
        answer, shape = model(planes), (len(planes), POLICY_SIZE)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise TypeError(f"an evaluator must return (value, policy), not {type(answer).__name__}")
        value, policy = answer
        policy = np.broadcast_to(np.float32(0), shape) if policy is None else np.asarray(policy, np.float32)
        if policy.shape != shape:
            raise ValueError(f"the evaluator's policy has the shape {policy.shape}, not {shape}")
        return _chances(np.asarray(value, np.float32), len(planes)), policy

    return evaluate, encoder
