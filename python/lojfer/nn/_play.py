"""A torch module as an evaluator."""

import torch

from .._types import Evaluator, Floats

PRECISIONS = {"auto": None, "f32": None, "bf16": torch.bfloat16, "fp16": torch.float16}


def evaluator(module: torch.nn.Module, device: str, precision: str) -> Evaluator:
    """Runs the module in evaluation mode, and leaves its mode as it was. An empty `device` leaves it where it is."""
    if precision not in PRECISIONS:
        raise ValueError(f"`precision` is one of {', '.join(PRECISIONS)}, not `{precision}`")
    if device:
        module.to(("cuda" if torch.cuda.is_available() else "cpu") if device == "auto" else device)

    def evaluate(planes: Floats) -> tuple[Floats, Floats | None]:
        place = next((parameter.device for parameter in module.parameters()), torch.device("cpu"))
        learning, kind = [part for part in module.modules() if part.training], PRECISIONS[precision]
        try:
            for part in learning:
                part.training = False
            with torch.no_grad(), torch.autocast(place.type, kind, enabled=kind is not None):
                value, policy = module(torch.from_numpy(planes).to(place))
        finally:
            for part in learning:
                part.training = True
        return value.float().cpu().numpy(), None if policy is None else policy.float().cpu().numpy()

    return evaluate
