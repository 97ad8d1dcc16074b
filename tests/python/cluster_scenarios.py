import json
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock, patch

import pytest
import ray
from conftest import command
from ray_nodes import ADDRESS, Node, attempts_to_leave

import lojfer
from lojfer import cluster, frames, nn
from lojfer.cluster import _tasks

SMALL = {"run.minutes": 0, "network.width": 32, "selfplay.nodes": 16, "replay.min_positions": 2000}


@pytest.fixture(scope="module")
def nodes():
    """The head has no core to give, so all games are played on the other nodes."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        started = [Node(folder, head=True, cpus=0), Node(folder, cpus=2)]
        ray.init(address=ADDRESS, log_to_driver=False)
        yield started, folder
        ray.shutdown()
        for node in started:
            node.kill()
    assert attempts_to_leave() == 0


def test_a_run_outlives_its_only_worker_and_counts_each_game_once(nodes, tmp_path):
    (started, folder), lines = nodes, []
    keys = SMALL | {"run.games": 4000, "run.generation_games": 200, "cluster.task_games": 25}
    with ThreadPoolExecutor() as threads:
        training = threads.submit(cluster.train, out=tmp_path / "run", overrides=keys, log=lines.append)
        while not any(line.startswith("gen") for line in lines) and not training.done():
            time.sleep(0.01)
        started[1].kill()
        assert not training.done()
        started.append(Node(folder, cpus=2))
        summary = training.result()
    numbers = [game.number for game in lojfer.Games(tmp_path / "run")]
    assert summary["finished"] and len(numbers) == len(set(numbers)) == summary["metrics"]["games"] == 4000
    assert summary["metrics"]["samples"] / summary["metrics"]["positions"] == pytest.approx(2, abs=0.1)
    assert lojfer.match(tmp_path / "run", f"{tmp_path}/run@0", 40, nodes=30).score > 0.7


def test_a_deep_run_goes_by_the_command_line_and_resumes_locally(nodes, tmp_path):
    keys = ["run.games=8", "blocks=1", "channels=8", "inference.batch_size=2", "max_plies=10", "min_positions=20"]
    result = command(
        "cluster", "train", "resnet-cpu", "--address", ADDRESS, *(f"--set={key}" for key in keys), cwd=tmp_path
    )
    assert result.returncode == 0 and json.loads(result.stdout)["metrics"]["games"] == 8, result.stderr
    assert lojfer.train(tmp_path / "runs/resnet-cpu", overrides={"run.games": 10}, log=None)["metrics"]["games"] == 10
    with pytest.raises(ValueError, match="did you mean"):
        cluster.train(out=tmp_path / "bad", overrides={"selfplay.node": 1}, log=None)


def test_a_users_module_learns_from_games_that_the_nodes_play_from_a_book(nodes, tmp_path):
    fen = "4k3/pppp4/8/8/8/8/4PPPP/4K3 w - - 0 1"
    (tmp_path / "book.epd").write_text(fen)
    keys = {"run.games": 16, "selfplay.max_plies": 10, "selfplay.nodes": 2, "inference.batch_size": 2}
    keys |= {"replay.min_positions": 20, "training.batch_size": 16, "run.book": str(tmp_path / "book.epd")}
    keys |= {"run.rules": "torpedo"}
    summary = cluster.train("module", out=tmp_path / "run", overrides=keys, log=None)
    assert summary["metrics"]["games"] == 16 and summary["metrics"]["steps"] > 0
    assert all(game.board.root() == lojfer.Board(fen, rules="torpedo") for game in lojfer.Games(tmp_path / "run"))


def test_a_match_gives_the_games_of_a_local_one(nodes, run, tmp_path):
    (tmp_path / "book.pgn").write_text("".join(f"1. {file}3 *\n\n1. {file}4 *\n\n" for file in "abcdefgh"))
    terms = {"games": 22, "nodes": 20, "book": tmp_path / "book.pgn", "seed": 3}
    there = cluster.match(run, "material", pairs_per_task=4, **terms)
    here = lojfer.match(run, "material", **terms)
    assert there.pairs == here.pairs and frames.games(there).board.tolist() == frames.games(here).board.tolist()


def test_a_match_by_the_command_line_checks_its_pgn_file_first(nodes, tmp_path):
    words = ["cluster", "match", "material", "random", "--games=2", "--nodes=20", "--address", ADDRESS, "--pgn"]
    (tmp_path / "notes").write_text("mine")
    refused = command(*words, "notes/games.pgn", cwd=tmp_path)
    assert refused.returncode == 2 and "notes/games.pgn" in refused.stderr and not refused.stdout
    assert command(*words, "notes", cwd=tmp_path).returncode == 2 and (tmp_path / "notes").read_text() == "mine"
    for games in (2, 4):
        played = command(*words, "games.pgn", "--journal=journal", f"--games={games}", cwd=tmp_path)
        assert played.returncode == 0 and len(lojfer.read_pgn(tmp_path / "games.pgn")) == games, played.stderr


def test_an_interrupted_match_plays_only_what_is_missing(nodes, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    terms = {"games": 12, "nodes": 20}
    lines = []
    wait = _tasks.Workers.first_done
    waits = iter([wait, wait, Mock(side_effect=KeyboardInterrupt)])
    interrupting = patch.object(_tasks.Workers, "first_done", lambda *arguments: next(waits)(*arguments))
    with interrupting, pytest.raises(KeyboardInterrupt):
        cluster.match("material", "random", pairs_per_task=2, **terms)
    with patch.object(_tasks.Workers, "submit", autospec=True, side_effect=_tasks.Workers.submit) as submitted:
        resumed = cluster.match("material", "random", pairs_per_task=1, log=lines.append, **terms)
    assert lines == ["resuming with 8 games already played"] and submitted.call_count == 2
    whole = lojfer.match("material", "random", **terms)
    assert frames.games(resumed).board.tolist() == frames.games(whole).board.tolist()
    assert not any((tmp_path / "lojfer").iterdir())


def test_a_journal_is_not_resumed_with_other_weights(nodes, tmp_path):
    terms = {"games": 2, "nodes": 2, "max_moves": 5, "journal": tmp_path / "journal"}
    cluster.match(nn.ResNet(blocks=1, channels=8), "random", **terms)
    with pytest.raises(ValueError, match="other players"):
        cluster.match(nn.ResNet(blocks=1, channels=8), "random", **terms)


def test_a_sweeps_runs_come_back_whole(nodes, study, tmp_path):
    lines = []
    results = cluster.sweep(study, tmp_path / "out", log=lines.append)
    assert sum("done on the cluster" in line for line in lines) == 4 and any(
        "4 of them already done" in line for line in lines
    )
    assert [len(lojfer.Games(tmp_path / "out" / run["folder"])) for run in results["runs"]] == [60] * 4


def test_a_task_that_always_crashes_is_given_up(nodes):
    with _tasks.Workers(1, 0, None) as workers, pytest.raises(RuntimeError, match="died 5 times"):
        workers.submit(lambda: os._exit(1)).result()


def test_a_gpu_that_the_tasks_would_not_get_is_refused(nodes):
    player = lojfer.Player(nn.ResNet(blocks=1, channels=8))
    player.settings["device"] = "cuda:1"
    with pytest.raises(ValueError, match="--gpus-per-task"):
        cluster.match(player, "random", 2, nodes=2)


def test_work_waits_aloud_for_logical_gpus_and_then_keeps_to_one_each(nodes, tmp_path):
    (started, folder), lines = nodes, []

    def place(crash_marker):
        if not crash_marker.exists():
            crash_marker.touch()
            os._exit(1)
        return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]

    with _tasks.Workers(1, 1, lines.append) as workers:
        results = [workers.submit(place, tmp_path / "crashed") for _ in range(20)]
        assert lines == ["no node has the 1 CPU and 1 GPU that a task needs; waiting for one to join"]
        started.append(Node(folder, cpus=2, gpus=2))
        places = {workers.first_done([result]).result() for result in results}
    assert len(places) == len(dict(places)) and {gpu for _, gpu in places} <= {"0", "1"}
    played = cluster.match(nn.ResNet(blocks=1, channels=8), "random", 2, nodes=2, max_moves=5, gpus_per_task=1)
    assert played.wins + played.draws + played.losses == 2


@pytest.mark.parametrize("gpus", [0, 1])
def test_work_that_is_killed_for_memory_gets_five_attempts(nodes, tmp_path, monkeypatch, gpus):
    monkeypatch.setattr(_tasks, "MEMORY_PAUSE_SECONDS", 0)
    if gpus > ray.cluster_resources().get("GPU", 0):
        started, folder = nodes
        started.append(Node(folder, gpus=gpus))

    def work():
        with (tmp_path / "attempts").open("a") as file:
            file.write("x")
        raise ray.exceptions.OutOfMemoryError("the node is low on memory")

    with _tasks.Workers(1, gpus, None) as workers, pytest.raises(RuntimeError, match="died 5 times"):
        workers.first_done([workers.submit(work)]).result()
    assert (tmp_path / "attempts").read_text() == "x" * 5
