"""Any module's graph, exported to ONNX so that it plays where its class is not at hand."""

import base64
import copy
import logging
import warnings
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from ._outputs import Playable, weights_of

OPERATOR_SET = 20


def export_graph(playable: Playable) -> dict[str, Any]:
    """What a network file says of a module: its graph without the weights, which change, and its cost."""
    playable = copy.deepcopy(playable).cpu().float().eval()
    example = playable.example(2)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        playable(example)
    # The exporter warns of what does not concern the user, such as operators of packages that are not installed.
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                playable,
                (example,),
                input_names=["planes"],
                output_names=["value", "policy"],
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                opset_version=OPERATOR_SET,
                # Optimising would fold the weights into constants of other names.
                optimize=False,
                verbose=False,
            )
    finally:
        logger.setLevel(level)
    assert program is not None
    graph = program.model_proto.graph
    stored = {f"model.{name}" for name in weights_of(playable.model)}
    constants = [constant for constant in graph.initializer if constant.name not in stored]
    del graph.initializer[:]
    graph.initializer.extend(constants)
    # These hold the user's source code and paths, and most of the bytes.
    del graph.value_info[:]
    for part in [graph, *graph.node, *graph.input, *graph.output, *graph.initializer]:
        del part.metadata_props[:]
    encoded = base64.b64encode(graph.SerializeToString()).decode()
    return {"graph": encoded, "operator_set": OPERATOR_SET, "flops": counter.get_total_flops() / len(example)}
