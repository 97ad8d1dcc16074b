import inspect
import itertools
import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from conftest import ROOT, command, random_boards

import lojfer
from lojfer import nn
from lojfer.nn import _play

PROMOTING = "r3k2r/1P6/8/8/8/8/6p1/R3K2R {} KQkq - 0 1"
FENS = [PROMOTING.format("w"), PROMOTING.format("b"), *(board.fen() for board in random_boards(6, 41))]
DEEP = {
    "resnet": lambda: nn.ResNet(blocks=2, channels=12, squeeze_excitation=True, global_pooling=True),
    "alphazero": lambda: nn.ResNet(blocks=1, channels=8, encoder="alphazero", policy_head="planes"),
    "transformer": lambda: nn.Transformer(layers=2, width=14, heads=3),
}
SPARSE = {inputs: lambda inputs=inputs: nn.Sparse(width=64, inputs=inputs) for inputs in ("races", "pieces")}


def shaken(make, path):
    """A saved module in which no tensor is still at its start, where a wrong one might not show."""
    torch.manual_seed(0)
    module = make().eval()
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor += (0.02 if name.startswith("trunk") else 0.2) * (torch.rand_like(tensor) - 0.5)
    nn.save(module, path)
    return module


def answers(module, boards):
    batch = lojfer.encode(boards, module.encoder)
    with torch.no_grad():
        return module(*(torch.from_numpy(batch[key]) for key in ("planes", "inputs", "moves") if key in batch))


def check_against_rust(path):
    example = (ROOT / "python/lojfer/_bin/lojfer").resolve().with_name("examples") / "float_outputs"
    expected = map(json.loads, subprocess.check_output([example, path, *FENS]).splitlines())
    module = nn.load(path)
    boards = [lojfer.Board(fen, chess960=True) for fen in FENS]
    for board, value, policy, rust in zip(boards, *answers(module, boards), expected, strict=True):
        assert value.softmax(0).tolist() == pytest.approx(rust["wdl"], abs=1e-4)
        for slot, move in enumerate(board.legal_moves):
            index = slot if isinstance(module, nn.Sparse) else board.move_index(move, module.encoder)
            assert policy[index].item() == pytest.approx(rust["logits"][move.uci()], abs=1e-4)


@pytest.mark.parametrize("name", DEEP | SPARSE)
def test_a_saved_module_computes_the_same_in_rust(name, tmp_path):
    module = shaken((DEEP | SPARSE)[name], tmp_path / "net")
    check_against_rust(tmp_path / "net")
    assert torch.equal(answers(module, FENS)[1], answers(nn.load(tmp_path / "net"), FENS)[1])
    played = lojfer.Player(tmp_path / "net", device="cpu").evaluate(FENS).wdl
    assert np.allclose(played, answers(module, FENS)[0].softmax(1), atol=0.02 if name in SPARSE else 1e-5)


def test_a_trained_network_loads_and_saves_unchanged(run, tmp_path):
    check_against_rust(run / "latest.safetensors")
    nn.save(nn.load(f"{run}@2"), tmp_path / "net")
    ours, theirs = (lojfer.Player(source).evaluate(FENS) for source in (tmp_path / "net", f"{run}@2"))
    assert (ours.priors == theirs.priors).all()


def test_a_sparse_network_refuses_a_batch_of_any_other_inputs():
    sets = ["pieces", "attacks", "summaries", "races", "threats", "structure"]
    for own, other in itertools.permutations(sets, 2):
        batch = lojfer.encode(FENS, f"sparse-{other}")
        with pytest.raises(ValueError, match=f"needs the encoder `sparse-{own}`"):
            nn.Sparse(width=32, inputs=own)(torch.from_numpy(batch["inputs"]), torch.from_numpy(batch["moves"]))


def test_the_packages_defaults_are_a_default_runs(tmp_path):
    planned = command("train", "--out", str(tmp_path), "--set", "run.cores=2", "--dry-run", "--json")
    config = json.loads(planned.stdout)["config"]
    module = nn.Sparse()
    assert module.description == config["network"]
    assert (lojfer.encode(FENS, "sparse")["inputs"] == lojfer.encode(FENS, module.encoder)["inputs"]).all()
    assert inspect.signature(lojfer.selfplay).parameters["td_lambda"].default == config["replay"]["td_lambda"]


def test_the_built_in_network_loads_as_a_module():
    played = lojfer.Player("default").evaluate(FENS).wdl
    assert np.allclose(played, answers(nn.load("default"), FENS)[0].softmax(1), atol=0.02)
    with pytest.raises(ValueError, match="`material` has no network"):
        nn.load("material")


@pytest.mark.parametrize("name", DEEP)
def test_onnx_computes_the_same(name, tmp_path):
    module = shaken(DEEP[name], tmp_path / "net.safetensors")
    assert command("export", tmp_path / "net.safetensors").returncode == 0
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    for fens in (FENS, FENS[:1]):
        outputs = session.run(["value", "policy"], {"planes": lojfer.encode(fens, module.encoder)["planes"]})
        assert all(
            np.allclose(ours, theirs, atol=1e-4) for ours, theirs in zip(outputs, answers(module, fens), strict=True)
        )


@pytest.mark.parametrize("make", [DEEP["resnet"], SPARSE["races"]])
@pytest.mark.slow
def test_a_module_learns_from_a_data_loader(make, run):
    torch.manual_seed(0)
    module = make()
    loader = torch.utils.data.DataLoader(nn.Positions(run, module.encoder), 64, shuffle=True)
    optimiser = torch.optim.Adam(module.parameters(), 0.01)
    batch = next(iter(loader))
    losses = []
    for _ in range(30):
        _, policy = module(*(batch[key] for key in ("planes", "inputs", "moves") if key in batch))
        losses.append(torch.nn.functional.cross_entropy(policy.masked_fill(~batch["mask"], -1e4), batch["policy"]))
        optimiser.zero_grad()
        losses[-1].backward()
        optimiser.step()
    least = torch.special.entr(batch["policy"]).sum(1).mean()
    assert losses[-1] - least < 0.5 * (losses[0] - least)


def test_a_modules_parts_can_be_called_alone_and_replaced():
    module = DEEP["resnet"]().eval()
    planes = torch.from_numpy(lojfer.encode(FENS)["planes"])
    tokens = module.blocks(module.stem(planes).relu()).flatten(2).transpose(1, 2)
    torch.testing.assert_close((tokens, module.value(tokens)), (module.tokens(planes), module(planes)[0]))
    module.policy = torch.nn.Identity()
    torch.testing.assert_close(module(planes)[1], tokens)


def test_auto_precision_is_fp16_on_a_gpu_alone():
    kinds = [_play.float_kind("auto", torch.device(name)) for name in ("cuda", "mps", "cpu")]
    assert kinds == [torch.float16, torch.float16, None]


def test_playing_leaves_a_module_as_it_was():
    module = DEEP["resnet"]()
    assert len(lojfer.selfplay(module, 2, nodes=4, max_plies=4)) == 2
    assert module.stem.norm.training and not module.stem.norm.running_mean.any()


@pytest.mark.parametrize("imports", ["torch, lojfer", "lojfer, torch"])
@pytest.mark.slow
def test_torch_may_be_imported_before_or_after(imports):
    script = (
        f"import {imports}; from lojfer import nn; print(lojfer.Player(nn.ResNet()).search(lojfer.Board(), 9).nodes)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "9\n"
