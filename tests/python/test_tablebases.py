"""Syzygy tablebases, with python-chess as the oracle."""

import json
import random
import shutil
import sys

import chess
import chess.engine
import chess.pgn
import chess.syzygy
import pytest
from conftest import ROOT, command, need

import lojfer

TABLES = ROOT.parent / "shared/data/syzygy"
needs_tables = pytest.mark.usefixtures("tables")


@pytest.fixture(scope="module")
def tables():
    need("../shared/data", TABLES.is_dir())


@pytest.fixture(scope="module")
def oracle(tables):
    with chess.syzygy.open_tablebase(str(TABLES)) as opened:
        yield opened


@pytest.fixture(params=["alphabeta", "puct"])
def engine(request):
    with chess.engine.SimpleEngine.popen_uci([sys.executable, "-m", "lojfer", "uci"], timeout=120) as engine:
        engine.configure({"SyzygyPath": str(TABLES), "search": request.param})
        yield engine


def random_board(rng, pieces):
    while True:
        board = chess.Board(None)
        board.set_piece_map(
            dict(zip(rng.sample(chess.SQUARES, len(pieces)), map(chess.Piece.from_symbol, pieces), strict=True))
        )
        board.turn = rng.random() < 0.5
        if board.is_valid() and not board.is_game_over():
            return board


def copy_tables(folder, pattern):
    folder.mkdir(exist_ok=True)
    for path in TABLES.glob(pattern):
        shutil.copyfile(path, folder / path.name)
    return folder


def after(board, move):
    board = board.copy()
    board.push(move)
    return board


@needs_tables
def test_every_move_has_its_true_result_and_the_best_is_played(engine, oracle):
    rng = random.Random(1)
    boards = [random_board(rng, "Kk" + rng.choice("QRBNPP") + rng.choice("qrbnppP")) for _ in range(60)]
    boards += map(chess.Board, ["8/8/8/k7/3pP3/8/8/K7 b - e3 0 1", "8/6P1/8/8/8/8/2K5/k7 w - - 0 1"])
    for board in boards:
        for info in engine.analyse(board, chess.engine.Limit(nodes=20), multipv=60):
            wdl = -oracle.probe_wdl(after(board, info["pv"][0]))
            assert info["wdl"].relative.expectation() == (wdl + 2) / 4, (board.fen(), info)
        played = engine.play(board, chess.engine.Limit(nodes=20)).move
        assert -oracle.probe_wdl(after(board, played)) == oracle.probe_wdl(board), board.fen()


@needs_tables
@pytest.mark.parametrize("pieces", ["KBNk", "KQkr"])
def test_hard_endings_are_won_against_the_longest_defence(engine, oracle, pieces):
    rng = random.Random(2)
    boards = (random_board(rng, pieces) for _ in range(1000))
    board = next(board for board in boards if board.turn == chess.WHITE and oracle.probe_dtz(board) > 45)
    while not board.is_game_over(claim_draw=True):
        if board.turn == chess.WHITE:
            board.push(engine.play(board, chess.engine.Limit(nodes=20)).move)
        else:
            board.push(max(board.legal_moves, key=lambda move: oracle.probe_dtz(after(board, move))))
    assert board.result() == "1-0"


@needs_tables
@pytest.mark.parametrize("moves", ["h6h7 f5g4 h7h6 g4f5 h6h7 f5g4 h7h6", "h6h7 f5f6 h7h6 f6f5 h6h7 f5g5 h7g7"])
def test_a_win_is_not_repeated_away(engine, moves):
    board = chess.Board("8/8/7k/5K2/8/R7/8/8 b - - 1 1")
    for move in moves.split():
        board.push_uci(move)
    while not board.is_game_over():
        board.push(engine.play(board, chess.engine.Limit(nodes=20)).move)
        assert not board.is_repetition(3)
    assert board.result() == "1-0"


@needs_tables
def test_a_move_that_lets_the_defender_repeat_is_a_draw(engine):
    board = chess.Board("8/8/7k/5K2/8/R7/8/8 w - - 0 1")
    for move in ["a3a2", "h6h7", "a2a3", "h7h6", "a3a2", "h6h7"]:
        board.push_uci(move)
    lines = engine.analyse(board, chess.engine.Limit(nodes=20), multipv=60)
    expectations = {info["pv"][0].uci(): info["wdl"].relative.expectation() for info in lines}
    assert (expectations["a2a3"], expectations["a2a4"]) == (0.5, 1)


@needs_tables
@pytest.mark.parametrize("nodes", [1, 5000])
def test_a_short_mate_is_kept_and_the_longest_defence_is_played(engine, nodes):
    def best(fen):
        info = engine.analyse(chess.Board(fen), chess.engine.Limit(nodes=nodes))
        return info["pv"][0].uci(), info["score"].relative.mate()

    assert best("8/8/3Q4/8/k7/8/1K6/1Q6 w - - 0 1")[1] == 2
    move, mate = best("8/5R2/8/8/2K5/k7/1R6/8 b - - 0 1")
    assert move == "a3b2" and (mate is None or mate <= -5)


@needs_tables
def test_the_wdl_tables_alone_keep_the_result(engine, oracle, tmp_path):
    engine.configure({"SyzygyPath": str(copy_tables(tmp_path, "*.rtbw"))})
    rng = random.Random(4)
    boards = [random_board(rng, "Kk" + rng.choice("QRBNP") + rng.choice("qrbnp")) for _ in range(60)]
    for board in [chess.Board("5K2/8/8/5k2/8/8/2Nr4/8 w - - 0 1"), *boards]:
        info = engine.analyse(board, chess.engine.Limit(nodes=20))
        wdl = oracle.probe_wdl(board)
        assert -oracle.probe_wdl(after(board, info["pv"][0])) == wdl, board.fen()
        assert info["wdl"].relative.expectation() == (wdl + 2) / 4, board.fen()


@needs_tables
def test_a_win_that_the_clock_spoils_is_a_draw(engine):
    def expectation(clock):
        board = chess.Board(f"8/8/8/4k3/8/8/8/KBN5 w - - {clock} 90")
        return engine.analyse(board, chess.engine.Limit(nodes=20))["wdl"].relative.expectation()

    assert (expectation(10), expectation(80)) == (1, 0.5)


@needs_tables
def test_the_search_sees_the_tables_beyond_a_capture(engine):
    info = engine.analyse(chess.Board("8/8/8/4k3/8/1r6/8/KBN5 w - - 0 1"), chess.engine.Limit(nodes=3000))
    assert info["pv"][0].uci() == "c1b3" and info["tbhits"] > 0 and info["wdl"].relative.expectation() > 0.99


@needs_tables
def test_they_are_refused_under_other_rules(tmp_path):
    for words in (
        ["match", "material", "random", "--rules=3check", f"--syzygy={TABLES}"],
        ["match", f"material,SyzygyPath={TABLES}", "random", "--rules=3check"],
        ["train", "--set=run.rules=3check", f"--set=syzygy_path={TABLES}"],
    ):
        ran = command(*words, cwd=tmp_path)
        assert ran.returncode == 2 and "tablebases are for standard chess" in ran.stderr, ran.stderr


@needs_tables
def test_a_match_is_adjudicated_by_them(tmp_path, oracle):
    rng = random.Random(3)
    (tmp_path / "book.epd").write_text("".join(random_board(rng, "KQPkr").epd() + "\n" for _ in range(10)))
    players = [f"material,SyzygyPath={TABLES}", "random"]
    flags = [
        "--book",
        "book.epd",
        "--games",
        "20",
        "--nodes",
        "30",
        "--syzygy",
        str(TABLES),
        "--pgn",
        "g.pgn",
        "--json",
    ]
    assert json.loads(command("match", *players, *flags, cwd=tmp_path).stdout)["ends"]["tablebase"] > 10
    with open(tmp_path / "g.pgn") as file:
        while game := chess.pgn.read_game(file):
            if game.headers["EndReason"] == "tablebase":
                end = game.end().board()
                for_white = oracle.probe_wdl(end) * (1 if end.turn == chess.WHITE else -1)
                assert game.headers["Result"] == {2: "1-0", 0: "1/2-1/2", -2: "0-1"}[for_white]


@needs_tables
@pytest.mark.slow
def test_training_games_get_their_true_results(tmp_path, oracle):
    keys = {"run.games": 60, "run.sample_games": 60, "network.width": 32, "selfplay.nodes": 4, "rating.time_share": 0}
    keys |= {"selfplay.max_plies": 2000, "search.syzygy_path": str(TABLES)}
    lojfer.train(out=tmp_path / "run", overrides=keys, log=None)
    decided = 0
    for path in (tmp_path / "run/games").iterdir():
        with open(path) as file:
            while game := chess.pgn.read_game(file):
                boards = (node.board() for node in game.mainline())
                if first := next((board for board in boards if len(board.piece_map()) <= 4), None):
                    for_white = oracle.probe_wdl(first) * (1 if first.turn == chess.WHITE else -1)
                    assert game.headers["Result"] == {2: "1-0", 0: "1/2-1/2", -2: "0-1"}[for_white]
                    decided += for_white != 0
    assert decided > 0


@needs_tables
@pytest.mark.parametrize("name", ["KBNvK.rtbw", "KBNvK.rtbz"])
def test_a_table_that_is_cut_short_or_zero_filled_is_named(tmp_path, name):
    copy_tables(tmp_path, "KRvK.*")
    whole = (TABLES / name).read_bytes()
    for damaged in (
        whole[:5000],
        whole[: 64 * 50 + 16],
        whole[:3000].ljust(len(whole), b"\0"),
        whole[:3000] + bytes(64) + whole[3064:],
    ):
        (tmp_path / name).write_bytes(damaged)
        ran = command("match", f"material,SyzygyPath={tmp_path}", "random")
        assert ran.returncode == 2 and f"{name}: it is cut short" in ran.stderr


@needs_tables
def test_a_player_and_the_referee_use_only_their_own_tables(tmp_path):
    few = copy_tables(tmp_path / "few", "KNNvK.*")
    (tmp_path / "book.epd").write_text("8/8/8/4k3/8/8/8/KBN5 w - -\n")
    players = [f"material,SyzygyPath={few},name=few", f"material,SyzygyPath={TABLES},name=all"]
    flags = ["--book", "book.epd", "--games", "2", "--nodes", "20", "--syzygy", str(few), "--pgn", "g.pgn"]
    assert command("match", *players, *flags, cwd=tmp_path).returncode == 0
    with open(tmp_path / "g.pgn") as file:
        games = [chess.pgn.read_game(file).headers for _ in range(2)]
    assert {game["White"]: game["Result"] for game in games} == {"few": "1/2-1/2", "all": "1-0"}
    assert all(game["EndReason"] != "tablebase" for game in games)


def test_a_folder_without_tables_is_refused(tmp_path):
    for words in (
        ["match", "default", "random", "--syzygy", str(tmp_path)],
        ["train", "--set", f"syzygy_path={tmp_path}"],
    ):
        ran = command(*words, cwd=tmp_path)
        assert ran.returncode == 2 and "it has no Syzygy tables" in ran.stderr
    answer = command("uci", input=f"setoption name SyzygyPath value {tmp_path}/None\ngo nodes 10\n").stdout
    assert f"SyzygyPath: {tmp_path}/None: No such file" in answer and "bestmove" in answer
