import json
import pickle
import shutil
import subprocess
import threading

import numpy as np
import onnxruntime
import own_parts
import psutil
import pytest
import torch
from conftest import command, random_boards
from own_parts import Tiny

import lojfer
from _lojfer_launcher import BINARY
from lojfer import frames, nn
from lojfer.nn._outputs import Playable

SMALL = {
    "run.minutes": 0,
    "run.generations": 3,
    "run.generation_seconds": 0,
    "run.generation_games": 32,
    "selfplay.nodes": 2,
    "selfplay.max_plies": 30,
    "inference.batch_size": 8,
    "replay.min_positions": 100,
    "replay.validation_every": 8,
    "training.batch_size": 32,
    "rating.time_share": 0,
}
PARTS = {"loss": own_parts.loss_with_counts, "target": own_parts.count_men, "inputs": own_parts.occupied}


def flags(keys):
    return [f"--set={key}={json.dumps(value)}" for key, value in keys.items()]


def planes_of(boards):
    return torch.from_numpy(lojfer.encode(boards)["planes"])


def assert_plays_as(path, forward):
    boards = random_boards(6, 31)
    with torch.no_grad():
        value, policy = forward(planes_of(boards))[:2]
    found = lojfer.Player(path).evaluate(boards)
    np.testing.assert_allclose(found.wdl, value.softmax(1), atol=1e-4)
    for row, board in enumerate(boards):
        priors = policy[row, [board.move_index(move) for move in board.legal_moves]].softmax(0)
        np.testing.assert_allclose(found.priors[row, : len(priors)], priors, atol=1e-4)


@pytest.fixture
def folder(tmp_path):
    shutil.copy(own_parts.__file__, tmp_path)
    return tmp_path


@pytest.mark.slow
def test_a_module_with_all_its_own_parts_trains_survives_a_kill_and_plays_without_its_class(tmp_path):
    seen = []

    def kill_once(metrics):
        seen.append((metrics["generation"], threading.current_thread()))
        if len(seen) == 1:
            next(child for child in psutil.Process().children() if child.name() == "lojfer-torch").kill()

    keys = SMALL | {"training.averaging_steps": 0, "training.optimiser": "muon", "rating.time_share": 0.5}
    call = {"out": tmp_path / "run", "overrides": keys | {"rating.games": 2, "rating.nodes": 1}, "log": None, **PARTS}
    with pytest.raises(RuntimeError, match="signal 9"):
        lojfer.train(model=Tiny(34), on_generation=kill_once, **call)
    model = Tiny(34)
    result = lojfer.train(model=model, on_generation=kill_once, **call)
    assert result["finished"] and {thread for _, thread in seen} == {threading.main_thread()}
    metrics = frames.metrics(result["run"])
    men = metrics["losses.men"].dropna()
    assert len(metrics) == 3 and men.iloc[-1] < men.iloc[0]
    assert result["metrics"]["flops"] > 0 and result["metrics"]["validation_value_loss"] > 0

    def forward(planes):
        men = torch.stack([planes[:, :6].sum(1), planes[:, 14:20].sum(1)], 1)
        return model.eval()(torch.cat([planes, men], 1))

    assert_plays_as(result["run"], forward)
    assert torch.equal(nn.load(result["run"], into=Tiny(34)).counts.weight, model.counts.weight)
    with pytest.raises(ValueError, match="pass such a module as `into`"):
        nn.load(result["run"])
    assert "bestmove" in command("uci", "--net", result["run"], input="position startpos\ngo nodes 20\n").stdout
    assert "resume the run by the same call" in command("train", result["run"], "--set=run.generations=4").stderr

    assert command("export", result["run"], "--out", tmp_path / "a.onnx").returncode == 0
    assert_plays_as(tmp_path / "a.onnx", forward)
    planes = planes_of(random_boards(3, 9))
    value, _ = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"planes": planes.numpy()})
    np.testing.assert_allclose(value, forward(planes)[0].detach(), atol=1e-4)


def test_the_binary_without_torch_plays_a_modules_network_and_an_onnx_file(tmp_path):
    run = lojfer.train(model=Tiny(), out=tmp_path / "run", overrides=SMALL | {"run.generations": 1}, log=None)["run"]
    # With no `lojfer-torch` beside it, it cannot hand over.
    alone = shutil.copy(BINARY, tmp_path)
    assert command("export", run, "--out", tmp_path / "a.onnx").returncode == 0
    wanted = sorted(lojfer.Player(run).evaluate([lojfer.Board()]).priors[0])
    for player in (run, tmp_path / "a.onnx"):
        words = ["analyse", "startpos", f"--player={player},policy_temperature=1", "--nodes=8", "--json"]
        moves = json.loads(subprocess.check_output([alone, *words], env={}))["moves"]
        np.testing.assert_allclose(sorted(move["prior"] for move in moves), wanted, atol=1e-3)


def test_a_model_without_a_config_does_not_resume_a_run_that_is_called_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call = {"overrides": SMALL | {"run.generations": 1}, "log": None}
    lojfer.train(model=Tiny(width=5), out="module", **call)
    assert lojfer.train(model=Tiny(), **call)["run"] == "runs/module"


def test_a_resumed_module_has_the_very_state_that_was_saved(tmp_path):
    call = {"out": tmp_path, "overrides": SMALL | {"run.generations": 1}, "log": None}
    trained = Tiny()
    resumed = Tiny()
    lojfer.train(model=trained, **call)
    lojfer.train(model=resumed, **call)
    assert all(torch.equal(own, other) for own, other in zip(trained.parameters(), resumed.parameters()))
    with pytest.raises(ValueError, match=r"another \[network\].* in the module"):
        lojfer.train(model=Tiny(width=5), **call)


@pytest.mark.slow
def test_a_config_names_the_same_parts_for_the_command_and_for_a_sweep(folder):
    keys = SMALL | {
        "run.generations": 50,
        "network.module": "own_parts:Tiny(34, width=3)",
        "network.extra_inputs": "own_parts:occupied",
        "training.loss": "own_parts:loss_with_counts",
        "replay.value_target": "own_parts:count_men",
        "run.on_generation": "own_parts:log_and_stop",
    }
    ran = command("train", "module", "--json", *flags(keys), cwd=folder)
    assert ran.returncode == 0, ran.stderr
    result = json.loads(ran.stdout)
    assert not result["finished"] and frames.metrics(folder / result["run"])["losses.men"].notna().any()
    assert (folder / "seen.jsonl").read_text().split()[:2] == ["1", "2"]

    (folder / "s.toml").write_text(
        'extend = "module"\n[sweep]\nseeds = 1\ngames = 2\nnodes = 2\nmax_moves = 5\n'
        '[arms]\na = { module = "own_parts:Tiny" }\nb = { module = "own_parts:Tiny(width=2)" }\n'
    )
    ran = command("sweep", "s.toml", "--json", *flags(SMALL | {"run.generations": 1}), cwd=folder)
    assert [arm["seeds"] for arm in json.loads(ran.stdout)["arms"]] == [1, 1], ran.stderr


def test_a_target_alone_teaches_the_sparse_network(tmp_path):
    keys = SMALL | {"network.width": 32, "training.warmup_steps": 0, "replay.reuse": 8}
    run = lojfer.train(out=tmp_path, overrides=keys, target=own_parts.always_won, log=None)["run"]
    assert lojfer.Player(run).evaluate(random_boards(8, 12)).wdl[:, 0].min() > 0.9


def test_inputs_alone_get_a_resnet_with_room_for_them(tmp_path):
    keys = SMALL | {"run.generations": 1}
    run = lojfer.train(out=tmp_path, overrides=keys, inputs=own_parts.occupied, log=None)["run"]
    assert nn.load(run, into=nn.ResNet(blocks=2, channels=16, value_hidden=32, extra_planes=2)).stem.in_channels == 34


class Noisy(Tiny):
    def forward(self, planes):
        value, policy, _ = super().forward(planes)
        return value + torch.rand_like(value), policy


@pytest.mark.parametrize(
    ("parts", "error", "cause"),
    [
        ({"model": Tiny(), "loss": lambda batch, outputs: 1 / 0}, ZeroDivisionError, "division"),
        ({"model": Tiny(), "loss": lambda batch, outputs: outputs[0].sum()}, TypeError, "scalar tensors by name"),
        (
            {"model": Tiny(), "loss": lambda batch, outputs: {"a": outputs[0].sum() / 0}},
            ValueError,
            "term `a` is NaN or infinite",
        ),
        ({"model": torch.nn.Flatten()}, TypeError, r"\(value, policy\)"),
        ({"model": Noisy()}, ValueError, "cannot be a player outside Python"),
        ({"target": lambda game: game.value[1:]}, ValueError, "rows"),
        ({"target": lambda game: 2 * game.value}, ValueError, "add up to 1"),
        ({"target": lambda game: np.nan * game.value}, ValueError, "`value` has NaN in row 0"),
        ({"target": own_parts.count_men}, ValueError, "nothing would learn from `men`"),
        ({"on_generation": lambda metrics: metrics["nothing"]}, KeyError, "nothing"),
        ({"config": "resnet-cpu", "loss": nn.losses}, ValueError, "or a PyTorch module"),
    ],
)
def test_a_fault_in_the_users_code_reaches_the_caller(parts, error, cause, tmp_path):
    with pytest.raises(error, match=cause):
        lojfer.train(out=tmp_path / "run", overrides=SMALL, log=None, **parts)


def test_a_name_that_cannot_be_imported_is_bad_input_and_leaves_no_run(folder):
    ran = command("train", "--set", "module=own_parts:Missing", cwd=folder)
    assert ran.returncode == 2 and "`network.module`: AttributeError" in ran.stderr.splitlines()[-1]
    assert not (folder / "runs").exists()


class Doubled(nn.ResNet):
    """It has no further weights, so only its outputs tell it from its base."""

    def forward(self, planes):
        value, policy = super().forward(planes)
        return 2 * value + 1, policy


class Described(nn.ResNet):
    def describe(self):
        return "a ResNet"


def test_a_changed_module_is_saved_whole_and_an_unchanged_one_as_its_base(tmp_path):
    for model in [Doubled(blocks=1, channels=8), Tiny()]:
        nn.save(model.eval(), tmp_path / "own.safetensors")
        assert_plays_as(tmp_path / "own.safetensors", model)
    nn.save(Described(blocks=1, channels=8), tmp_path / "plain.safetensors")
    assert type(nn.load(tmp_path / "plain.safetensors")) is nn.ResNet
    sparse = nn.Sparse(width=32)
    sparse.trunk.register_forward_hook(lambda _, inputs, sums: 2 * sums)
    with pytest.raises(TypeError, match="another value or policy"):
        nn.save(sparse, tmp_path / "sparse.safetensors")


def test_a_wrapped_module_is_saved_and_loaded_as_the_module_itself(tmp_path):
    def compiled(module):
        return torch.compile(module, backend="eager")

    path = tmp_path / "net.safetensors"
    model = Tiny()
    nn.save(compiled(model), path)
    partly = Tiny()
    partly.squares = compiled(partly.squares)
    for into in [Tiny(), compiled(Tiny()), torch.nn.DataParallel(Tiny()), partly]:
        assert all(map(torch.equal, nn.load(path, into=into).parameters(), model.parameters()))
    nn.save(partly, path)
    assert all(map(torch.equal, nn.load(path, into=Tiny()).parameters(), model.parameters()))
    with pytest.raises(ValueError, match=r"`squares.0.weight` is \(4, 32, 1, 1\) in the file, and \(5, 32, 1, 1\)"):
        nn.load(path, into=Tiny(width=5))
    nn.save(compiled(nn.Sparse(width=32)), path)
    assert type(nn.load(path)) is nn.Sparse


class InCentipawns(Tiny):
    def forward(self, planes):
        value, policy, _ = super().forward(planes)
        return 0 * value[:, 0] + 350, policy


def test_a_single_value_beyond_one_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="the value 350, which is not from -1 to 1"):
        lojfer.Player(lambda planes: (np.full(len(planes), 350), None)).search(lojfer.Board(), 8)
    with pytest.raises((ValueError, RuntimeError), match="350, which is not from -1 to 1"):
        nn.save(InCentipawns(), tmp_path / "net.safetensors")


def test_a_third_output_is_allowed_and_a_function_as_encoder_refused():
    model = Tiny()
    assert lojfer.Player(model).search(lojfer.Board(), 8).nodes > 0
    model.encoder = own_parts.occupied
    with pytest.raises(TypeError, match="give `inputs`"):
        lojfer.Player(model)


@pytest.mark.parametrize(
    "model", [nn.ResNet(encoder="alphazero", squeeze_excitation=True, global_pooling=True), nn.Transformer()]
)
def test_an_exported_built_in_network_plays_as_the_network_does(model, tmp_path):
    nn.save(model.eval(), tmp_path / "a.safetensors")
    assert command("export", tmp_path / "a.safetensors").returncode == 0
    boards = random_boards(5, 20)
    own, exported = (lojfer.Player(source).evaluate(boards) for source in (model, tmp_path / "a.onnx"))
    np.testing.assert_allclose(exported.priors, own.priors, atol=1e-4)
    np.testing.assert_allclose(exported.wdl, own.wdl, atol=1e-4)


def test_the_exported_sparse_network_gives_the_modules_outputs_and_is_no_player(tmp_path):
    assert command("export", "default", "--out", tmp_path / "a.onnx").returncode == 0
    model = nn.load("default")
    batch = lojfer.encode(random_boards(7, 25), model.encoder)
    inputs = {key: batch[key] for key in ("inputs", "moves")}
    for found, wanted in zip(
        onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, inputs),
        model(*map(torch.from_numpy, inputs.values())),
    ):
        np.testing.assert_allclose(found, wanted.detach(), atol=1e-3)
    (tmp_path / "damaged.onnx").write_bytes((tmp_path / "a.onnx").read_bytes()[:999])
    for name, cause in [("a.onnx", "one input, of the shape"), ("damaged.onnx", "cannot be loaded")]:
        ran = command("match", tmp_path / name, "random")
        assert ran.returncode == 2 and cause in ran.stderr


def test_games_are_sliced_joined_and_sent_to_spawned_workers():
    games = lojfer.selfplay("material", 6, nodes=4, max_plies=10)
    assert [game.number for game in games[4:] + games[[1, -6]]] == [4, 5, 1, 0]
    assert games[:2].positions + games[2:].positions == games.positions
    with pytest.raises(ValueError, match="td_lambda"):
        games + lojfer.selfplay("material", 1, nodes=2, td_lambda=0.5, max_plies=2)
    dataset = nn.Positions(games)
    assert torch.equal(pickle.loads(pickle.dumps(dataset))[7]["policy"], dataset[7]["policy"])
    loader = torch.utils.data.DataLoader(dataset, 16, num_workers=1, multiprocessing_context="spawn")
    assert sum(len(batch["value"]) for batch in loader) == games.positions


def test_python_has_tournaments_sequential_tests_and_ratings():
    pool = lojfer.tournament(["random", "default", Tiny()], 8, nodes=8, max_moves=80)
    assert max(pool.ratings, key=lambda rating: rating.elo).name == "default"
    assert pool.pairings[0, 1].score < 0.2 and pool.pairings[0, 1].searches == ["random", "puct"]
    assert list(lojfer.tournament(["random"] * 3, 2, gauntlet=True, max_moves=5).pairings) == [(0, 1), (0, 2)]
    better, worse = (lojfer.sprt(*pair, 0, 50, nodes=8) for pair in [("default", "random"), ("random", "default")])
    assert (better.verdict, worse.verdict) == ("H1", "H0") and better.wins < 200
    rating = lojfer.rate("default", 4, nodes=16, stockfish="none", anchors={lojfer.Player("default", nodes=12): 5000})
    assert abs(rating.elo - 5000) < 500 and rating.absolute and rating.anchors


@pytest.mark.parametrize("change", [None, "planes", "hook", "subclass"])
def test_the_legal_moves_logits_alone_are_those_of_the_whole_policy(change):
    class Negated(nn.ResNet):
        def forward(self, planes):
            value, policy = super().forward(planes)
            return value, -policy

    model = (
        Negated() if change == "subclass" else nn.ResNet(policy_head="planes" if change == "planes" else "attention")
    )
    for weights in model.parameters():
        torch.nn.init.normal_(weights, std=0.1)
    model(torch.rand(4, 32, 8, 8))
    if change == "hook":
        model.policy.register_forward_hook(lambda module, inputs, logits: logits.flip(1))
    playable = Playable(model, "compact", None).eval()
    planes = playable.example(3)
    moves = torch.arange(4672).expand(3, -1)
    for mode in [torch.enable_grad, torch.no_grad]:
        with mode():
            listed = playable.listed(planes, torch.arange(3)[:, None], moves)
        torch.testing.assert_close(listed, playable(planes))
