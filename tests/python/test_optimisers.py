"""A module's optimisers. A test of `lojfer-learn` holds the built-in trainer's to the same figures."""

import json

import pytest
import torch
from conftest import ROOT

from lojfer._host.optimiser import Optimiser


def weights_after_five_steps(kind):
    module = torch.nn.Conv2d(3, 2, 1, bias=False)
    torch.nn.init.ones_(module.weight)
    optimiser = Optimiser(dict(module.named_parameters()), kind, weight_decay=0.1)
    for step in range(1, 6):
        gradient = (torch.arange(6.0) * step).cos()
        (module.weight.flatten() @ gradient).backward()
        optimiser.step(rate=0.1)
    return module.weight.flatten().tolist()


@pytest.mark.parametrize("kind", ["adamw", "muon", "sgd"])
def test_steps_equal_those_of_the_built_in_trainer(kind):
    expected = json.loads((ROOT / "tests/support/optimiser_steps.json").read_text())
    assert weights_after_five_steps(kind) == pytest.approx(expected[kind], abs=1e-5)
