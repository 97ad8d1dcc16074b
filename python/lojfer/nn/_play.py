"""A torch module as an evaluator."""

from typing import Any

import torch
from numpy.typing import NDArray

from .._evaluators import value_and_policy
from .._types import Evaluator, Floats

PRECISIONS = {"auto": None, "f32": None, "bf16": torch.bfloat16, "fp16": torch.float16}


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def float_kind(precision: str, device: torch.device) -> torch.dtype | None:
    """What to autocast to. `auto` is fp16 on a GPU."""
    return torch.float16 if precision == "auto" and device.type != "cpu" else PRECISIONS[precision]


def evaluator(module: torch.nn.Module, device: str, precision: str) -> Evaluator:
    """Runs the module in evaluation mode, and leaves its mode as it was. An empty `device` leaves it where it is."""
    if precision not in PRECISIONS:
        raise ValueError(f"`precision` is one of {', '.join(PRECISIONS)}, not `{precision}`")
    if device:
        module.to(best_device() if device == "auto" else device)

    def evaluate(*inputs: NDArray[Any]) -> tuple[Floats, Floats | None]:
        place = next((parameter.device for parameter in module.parameters()), torch.device("cpu"))
        dtype = float_kind(precision, place)
        training_parts = [part for part in module.modules() if part.training]
        try:
            for part in training_parts:
                part.training = False
            with torch.no_grad(), torch.autocast(place.type, dtype, enabled=dtype is not None):
                value, policy = value_and_policy(module(*(torch.from_numpy(array).to(place) for array in inputs)))
        finally:
            for part in training_parts:
                part.training = True
        return value.float().cpu().numpy(), None if policy is None else policy.float().cpu().numpy()

    return evaluate
