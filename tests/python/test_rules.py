"""The rule sets in Python and on the page, and beside python-chess and Fairy-Stockfish."""

import os
import pickle
import random

import chess.variant
import numpy as np
import pyffish
import pytest
from conftest import TINY
from playwright.sync_api import expect
from watching import click, load, opened, served, shows

import lojfer
from lojfer import frames, nn

LICHESS = ["3check", "kingofthehill", "racingkings"]
OWN_VARIANTS = """
[pawnonesquare:chess]
doubleStep = false
[stalematewin:chess]
stalemateValue = loss
[semitorpedo:chess]
doubleStepRegionWhite = *2 *3
doubleStepRegionBlack = *7 *6
"""
FAIRY = [*LICHESS, "nocastle", "pawnonesquare", "stalematewin", "torpedo", "semitorpedo", "pawnback", "pawnsideways"]
# Each call of pyffish takes some milliseconds.
POSITIONS = int(os.environ.get("LOJFER_ORACLE_POSITIONS", "1000"))
# The oracles take long to name a move, so only one position in this many has all its moves named.
SAN_STEP = 100


def positions(rules):
    """Each position of seeded random games, with its moves and the one that follows."""
    chance = random.Random(rules)
    board = lojfer.Board(rules=rules)
    for _ in range(POSITIONS):
        moves = board.legal_moves
        move = None if board.is_game_over(claim_draw=True) else chance.choice(moves)
        yield board, moves, move
        if move is None:
            board = lojfer.Board(rules=rules)
        else:
            board.push(move)


@pytest.mark.parametrize("rules", LICHESS)
def test_moves_outcomes_and_notation_agree_with_python_chess(rules):
    theirs = chess.variant.find_variant(rules)()
    for number, (board, moves, move) in enumerate(positions(rules)):
        assert {own.uci() for own in moves} == {own.uci() for own in theirs.legal_moves}, board
        if number % SAN_STEP == 0 or move is None or theirs.ep_square:
            assert board.fen() == theirs.fen() or not moves
            assert all(board.san(own) == theirs.san(chess.Move.from_uci(own.uci())) for own in moves), board
        assert board.is_insufficient_material() == theirs.is_insufficient_material(), board
        if move is None:
            assert board.result(claim_draw=True) == theirs.result(claim_draw=True), board
            theirs.reset()
        else:
            theirs.push(chess.Move.from_uci(move.uci()))


@pytest.mark.slow
@pytest.mark.parametrize("rules", FAIRY)
def test_moves_outcomes_and_notation_agree_with_fairy_stockfish(rules):
    pyffish.load_variant_config(OWN_VARIANTS)
    fen = pyffish.start_fen(rules)
    for number, (board, moves, move) in enumerate(positions(rules)):
        # It names a square for en passant even if the capture is illegal.
        assert lojfer.Board(fen, rules=rules) == board, (fen, board)
        assert {own.uci() for own in moves} == set(pyffish.legal_moves(rules, fen, [])), board
        if number % SAN_STEP == 0:
            for own in moves:
                assert board.san(own).rstrip("#") == pyffish.get_san(rules, fen, own.uci()).rstrip("#"), board
        if not moves:
            for_mover = np.sign(pyffish.game_result(rules, fen, []))
            assert board.outcome().winner == {1: board.turn, 0: None, -1: not board.turn}[for_mover], board
        fen = pyffish.start_fen(rules) if move is None else pyffish.get_fen(rules, fen, [move.uci()])


def test_a_board_keeps_its_rules_through_copies():
    board = lojfer.Board(rules="3check")
    for san in ("e4", "f5", "Qh5"):
        board.push_san(san)
    theirs = board.to_python_chess()
    assert theirs.remaining_checks[chess.WHITE] == 2 and board.fen() == theirs.fen()
    assert pickle.loads(pickle.dumps(board)) == lojfer.Board.from_python_chess(theirs) == board
    assert lojfer.Board(rules="torpedo") != lojfer.Board() and "rules='3check'" in repr(board)
    with pytest.raises(ValueError, match="torpedo"):
        lojfer.Board(rules="torpedo").to_python_chess()
    with pytest.raises(ValueError, match="atomic"):
        lojfer.Board.from_python_chess(chess.variant.AtomicBoard())
    beside = lojfer.Board("4k3/8/8/8/8/8/8/5KR1 w G -", rules="selfcapture")
    assert {"O-O", "Kxg1"} < {beside.san(move) for move in beside.legal_moves}


def test_the_environment_rewards_a_race_from_the_movers_side():
    games = lojfer.Environment(64, rules="racingkings")
    seen = set()
    for _ in range(500):
        turns = games.turns()
        rewards, terminated, _ = games.step(games.sample())
        seen |= set(zip(turns[terminated].tolist(), rewards[terminated].tolist()))
    assert {(True, 1.0), (False, 1.0), (False, -1.0)} <= seen and (True, -1.0) not in seen
    with pytest.raises(ValueError, match="no Chess960"):
        lojfer.Environment(1, rules="racingkings", chess960=True)


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    overrides = TINY | {"run.rules": "racingkings", "run.games": 500}
    return lojfer.train(out=tmp_path_factory.mktemp("rules") / "race", overrides=overrides, log=None)["run"]


def test_a_network_knows_its_rules_in_every_form(race, tmp_path):
    module = nn.load(race)
    nn.save(module, tmp_path / "copy.safetensors")
    for source in (race, module, tmp_path / "copy.safetensors"):
        assert lojfer.Player(source).rules == "racingkings"
    start = lojfer.Board(rules="racingkings")
    assert lojfer.Player(race).search(start.fen(), 20).move in start.legal_moves
    assert '[Variant "Racing Kings"]' in lojfer.match(race, "random", 2, nodes=4).pgn
    with pytest.raises(ValueError, match="plays `chess`"):
        lojfer.Player("default").evaluate([start])
    assert lojfer.Player("default", rules="racingkings").evaluate([start]).wdl.shape == (1, 3)
    with pytest.raises(ValueError, match="plays `racingkings`"):
        lojfer.match(race, "default")
    assert '[Variant "torpedo"]' in lojfer.match(race, "default", 2, nodes=4, rules="torpedo").pgn


def test_games_of_different_rules_are_not_mixed():
    shards = [
        lojfer.selfplay("material", 1, nodes=4, rules=rules)._native.shards()[0] for rules in ("chess", "torpedo")
    ]
    with pytest.raises(ValueError, match="cannot be mixed"):
        lojfer._native.Games(shards, 0.5)


@pytest.mark.parametrize("way", ["server", "site"])
def test_the_page_plays_and_searches_under_a_runs_rules(browser, race, way, tmp_path):
    start = lojfer.Board(rules="racingkings").fen()
    with served(way, race, tmp_path) as server, opened(browser, server, "play") as page:
        shows(page, "play", start)
        expect(page.locator("#play-rules")).to_have_text("Rules: racingkings")
        page.get_by_role("slider", name="Strength").fill("800")
        click(page, "h2", "h3")
        expect(page.locator("#play-moves > *")).to_have_count(2)
        page.get_by_role("link", name="Look inside").click()
        shows(page, "inspect", start)
        load(page, "8/K7/8/7k/8/8/8/1Q5q w - - 0 1")
        expect(page.locator(".search .best-line").first).to_contain_text("Kb8#")
        load(page, '[Variant "Three-check"]\n\n1. e4 f5 2. Qh5+')
        expect(page.locator("#inspect-title")).to_contain_text("White 2, Black 3")
        expect(page.locator(".search").first).to_contain_text("this network plays racingkings")


@pytest.mark.slow
def test_a_sweep_over_rules_reads_as_a_frame_of_balances(study, tmp_path):
    arms = study.read_text().split("[arms]")[0] + "[grid]\nrun.rules = ['chess', 'torpedo']\n"
    (tmp_path / "rules.toml").write_text(arms)
    lojfer.sweep(tmp_path / "rules.toml", tmp_path / "out", log=None)
    frame = frames.sweep(tmp_path / "out")
    assert list(frame.rules) == ["chess", "torpedo"] and list(frame.white + frame.draws + frame.black) == [24, 24]
