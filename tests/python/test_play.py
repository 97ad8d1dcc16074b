import os
import signal
import threading
import time

import chess
import numpy as np
import pytest
from conftest import random_boards

import lojfer
from lojfer import frames

MATE_IN_ONE = "6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1"
SEARCHES = ["puct", "gumbel", "graph", "regularised", "uct", "alphabeta", "value"]


def counting(planes):
    """The mover's lead in material. Its pieces are planes 0 to 4, and the opponent's 14 to 18."""
    counts = planes.sum(axis=(2, 3))
    return np.tanh((counts[:, :5] - counts[:, 14:19]) @ [1, 3, 3, 5, 9] / 8), None


def test_a_network_evaluates_into_numpy(run):
    boards = [
        lojfer.Board("3qk3/8/8/8/8/8/8/4K3 w - -"),
        chess.Board("3qk3/8/8/8/8/8/8/4K3 b - -"),
        "7k/5QQ1/8/8/8/8/8/K7 b - -",
    ]
    answer = lojfer.Player(run).evaluate(boards)
    assert answer.score[0] < answer.score[1] and np.allclose(answer.wdl.sum(1), 1)
    assert np.allclose(answer.priors.sum(1), [1, 1, 0]) and (answer.priors[0] > 0).sum() == len(boards[0].legal_moves)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("source", ["material", counting])
def test_every_search_finds_a_mate(source, search):
    player = lojfer.Player(source, search=search)
    for result in [player.search(MATE_IN_ONE, 2000), *player.search_many([MATE_IN_ONE] * 2, 2000)]:
        assert (result.move.uci(), result.mate) == ("a1a8", 1)


def test_the_tree_holds_the_simulations():
    board = lojfer.Board("4k3/8/8/3q4/4P3/8/4P3/4K3 w - -")
    result = lojfer.Player("material").search(board, 300)
    best = result.root.children[0]
    assert best.move == result.move == result.lines[0].moves[0] == board.parse_san("exd5")
    assert sum(child.visits for child in result.root.children) == result.nodes == 300
    assert best.score > 0.6 and result.root.score > 0.5 > best.children[0].score
    assert sum(result.policy.values()) == pytest.approx(1)


def test_an_evaluator_gets_full_batches_on_the_callers_thread_and_its_policy_counts():
    calls = []
    board = lojfer.Board()

    def stubborn(planes):
        calls.append((len(planes), threading.get_ident()))
        policy = np.zeros((len(planes), lojfer.POLICY_SIZE))
        policy[:, board.move_index(board.parse_san("Na3"), "alphazero")] = 20
        return np.zeros((len(planes), 3)), policy

    stubborn.encoder = "alphazero"
    results = lojfer.Player(stubborn, batch_size=8).search_many([board] * 16, 10)
    assert {board.san(result.move) for result in results} == {"Na3"} and set(calls) == {(8, threading.get_ident())}


def test_a_callable_plays_matches():
    result = lojfer.match(counting, "random", 20, nodes=200, max_moves=80)
    games = frames.games(result)
    wins = ((games.White == "counting") & (games.Result == "1-0")) | (
        (games.Black == "counting") & (games.Result == "0-1")
    )
    assert result.score > 0.65 and result.elo > 0 and len(games) == 20 and wins.sum() == result.wins


def test_self_play_depends_on_the_seed_and_not_on_the_workers():
    def moves(**options):
        return [game.board.move_stack for game in lojfer.selfplay(counting, 6, nodes=8, max_plies=30, **options)]

    assert moves(workers=1) == moves(workers=3) != moves(seed=1)
    assert moves(first=2)[:4] == moves()[2:]


def broken(planes):
    raise ZeroDivisionError("mine")


@pytest.mark.parametrize(
    ("model", "error", "cause"),
    [
        (broken, ZeroDivisionError, "mine"),
        (lambda planes: None, TypeError, "must return"),
        (lambda planes: (np.zeros(999), None), ValueError, "value has the shape"),
        (lambda planes: (np.zeros(len(planes)), np.zeros(5)), ValueError, "policy has the shape"),
        (lambda planes: (np.full(len(planes), np.nan), None), ValueError, "not finite"),
    ],
)
def test_an_evaluators_fault_reaches_the_caller(model, error, cause):
    for call in (
        lambda: lojfer.Player(model).search(lojfer.Board()),
        lambda: lojfer.selfplay(model, 400, workers=2),
        lambda: lojfer.match(model, "random"),
    ):
        with pytest.raises(error, match=cause):
            call()


def test_bad_settings_are_named():
    for call, cause in [
        (lambda: lojfer.Player("material", exploraton=1), "did you mean `exploration`"),
        (lambda: lojfer.selfplay("material", 1, node=3), "did you mean `nodes`"),
        (lambda: lojfer.Player("random").evaluate([]), "has no evaluator"),
        (lambda: lojfer.Player("nowhere"), "no such file"),
        (lambda: lojfer.Player("material").search("7k/5QQ1/8/8/8/8/8/K7 b - -"), "no legal move"),
        (lambda: lojfer.selfplay("material", 1, workers=5000), "from 1 to 4096"),
        (lambda: lojfer.match("random", "random", 0), "`games` must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.parametrize(
    "endless",
    [
        lambda: lojfer.Player("material").search(random_boards(1, 10)[0], 2**40),
        lambda: lojfer.selfplay("material", 2**40),
        lambda: lojfer.selfplay(counting, 2**40),
        lambda: lojfer.match("material", "material", 2**30),
    ],
)
def test_long_calls_let_other_threads_run_and_answer_ctrl_c(endless):
    def interrupt():
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt).start()
        endless()


def test_selfplay_warns_of_a_book_entry_that_it_skips(tmp_path):
    book = tmp_path / "book.epd"
    book.write_text(f"{lojfer.Board().fen()}\nnot a position\n")
    with pytest.warns(UserWarning, match="2"):
        assert len(lojfer.selfplay("material", 1, nodes=2, max_plies=4, book=book)) == 1
