"""The Windows engine, built from Linux and run under Wine: `./run python -m pytest tests/windows`."""

import json
import os
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path

import chess
import chess.engine
import pytest

ROOT = Path(__file__).parents[2]
TABLES = ROOT.parent / "shared/data/syzygy"
# It is not the built-in network, so the tests show that the chosen one is inside.
NETWORK = "default-0.1"


def native(*words, **options):
    return subprocess.run([ROOT / "run", *words], stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """The command that starts it."""
    folder = tmp_path_factory.mktemp("windows") / "my engines"
    folder.mkdir()
    native("engine", NETWORK, folder / "my-engine.exe")
    # Rust needs this library of Windows 10, which Wine before 9 lacks. Its one function has an older name.
    (folder / "shim.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    subprocess.run(
        ["x86_64-w64-mingw32-gcc", "-shared", "shim.def", "-o", "bcryptprimitives.dll"], cwd=folder, check=True
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WINEPREFIX", str(folder.with_name("prefix")))
        patch.setenv("WINEDEBUG", "-all")
        patch.setenv("WINEDLLOVERRIDES", "mscoree,mshtml=")
        patch.delenv("XDG_STATE_HOME", raising=False)
        # A server that outlives each program would otherwise hold on to that program's pipes.
        os.mkdir(os.environ["WINEPREFIX"])
        subprocess.run(["wineserver", "--persistent"], check=True)
        subprocess.run(["wine", "wineboot", "--init"], check=True)
        yield ["wine", str(folder / "my-engine.exe")]
        subprocess.run(["wineserver", "--kill"], check=True)


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(engine, *words, **options):
    return subprocess.run([*engine, *words], capture_output=True, text=True, check=False, **options)


def answer(engine, *words):
    ran = run(engine, *words, "--json")
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def test_its_bench_is_that_of_linux(engine):
    bench = answer(engine, "bench", "--seconds", "0.01")
    network = ROOT / f"networks/{NETWORK}.safetensors"
    expected = json.loads(native("bench", "--seconds", "0.01", "--json", "--net", network))
    assert [bench[key] for key in ["signature", "engine_nodes"]] == [expected["signature"], expected["engine_nodes"]]


def test_it_plays_a_whole_game_by_uci_on_two_threads(engine):
    with chess.engine.SimpleEngine.popen_uci(engine, timeout=120) as player:
        player.configure({"Threads": 2})
        board = chess.Board()
        while not board.is_game_over(claim_draw=True):
            board.push(player.play(board, chess.engine.Limit(time=0.01)).move)
        assert board.ply() > 10
        with player.analysis(chess.Board()) as endless:
            assert any("pv" in info for info in endless)


def test_a_match_starts_outside_engines_and_keeps_its_journal(engine):
    words = ["match", f'uci:"{windows_path(engine[1])}" uci', "random", "--nodes", "200", "--seed", "1"]
    words += ["--journal", "a\\journal.jsonl", "--pgn", "a\\games.pgn", "--csv", "a\\table.csv", "--games", "4"]
    assert answer(engine, *words)["wins"] == 4
    played = Path("a/games.pgn").read_text()
    assert answer(engine, *words)["wins"] == 4 and Path("a/games.pgn").read_text() == played
    assert played.count("[Result ") == 4 and len(list(Path("a").iterdir())) == 3
    assert answer(engine, "match", "default", "random", "--nodes", "20", "--games", "2")["games"] == 2


def test_a_directory_and_a_journal_have_one_writer(engine):
    endless = ["--nodes", "50", "--games", "1000000"]
    for words, made, cause in [
        (["selfplay", "default", "--out", "games"], "games/selfplay.json", "another process"),
        (["match", "default", "random", "--journal", "journal.jsonl"], "journal.jsonl", "another process"),
    ]:
        with subprocess.Popen([*engine, *words, *endless]) as first:
            while not (Path(made).exists() and Path(made).stat().st_size):
                assert first.poll() is None
            second = run(engine, *words, *endless)
            first.send_signal(signal.SIGINT)
        assert second.returncode == 2 and cause in second.stderr
        assert first.returncode == 130


def test_it_plays_in_the_terminal_and_serves_the_page(engine):
    assert (
        "1. e4"
        in run(engine, "play", "--skill", "0", "--pgn", "game.pgn", input="e4\r\nresign\r\n").stdout
        + Path("game.pgn").read_text()
    )
    with subprocess.Popen([*engine, "watch", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            body = json.dumps({"game": {"start": None, "moves": []}, "skill": 0}).encode()
            address = f"{server.stdout.readline().strip()}api/reply"
            request = urllib.request.Request(address, body, {"Content-Type": "application/json"})
            reply = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))
            assert chess.Move.from_uci(reply["move"]["uci"]) in chess.Board().legal_moves
        finally:
            server.kill()


def test_games_are_made_resumed_converted_and_imported(engine):
    for words in [
        "selfplay default --games 4 --nodes 8 --out games",
        "selfplay default --games 8 --nodes 8 --out games",
        "convert games --format pgn --out games.pgn",
        "import games.pgn --out imported",
        "tournament default material random --games 2 --nodes 8 --max-moves 10",
        "tune default exploration --games 4 --sprt-games 2 --nodes 8 --max-moves 10 --out tuned.toml",
    ]:
        ran = run(engine, *words.split())
        assert ran.returncode == 0, f"{words}: {ran.stderr}"
    assert Path("games.pgn").read_text().count("[Result ") == 8 and list(Path("imported").rglob("*.shard"))


def test_training_names_wsl(engine):
    refused = run(engine, "train")
    assert refused.returncode == 2 and "WSL" in refused.stderr


@pytest.mark.skipif(not TABLES.is_dir(), reason="../shared/data is absent")
def test_tablebase_folders_are_separated_by_semicolons(engine, tmp_path):
    for kind in ["rtbw", "rtbz"]:
        (tmp_path / kind).mkdir()
        shutil.copy(next(TABLES.rglob(f"KRvK.{kind}")), tmp_path / kind)
    with chess.engine.SimpleEngine.popen_uci(engine, timeout=120) as player:
        player.configure({"SyzygyPath": ";".join(windows_path(tmp_path / kind) for kind in ["rtbw", "rtbz"])})
        assert (
            player.analyse(chess.Board("8/8/8/4k3/8/8/8/R3K3 w - - 0 1"), chess.engine.Limit(nodes=100))["tbhits"] > 0
        )
