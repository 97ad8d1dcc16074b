import pickle
import random
from xml.etree import ElementTree

import chess
import numpy as np
import pytest

import lojfer


@pytest.mark.parametrize("chess960", [False, True])
def test_random_games_agree_with_python_chess(chess960):
    rng = random.Random(1)
    ends = set()
    for _ in range(40):
        number = rng.randrange(960)
        ours = lojfer.Board.from_chess960_pos(number) if chess960 else lojfer.Board()
        theirs = chess.Board.from_chess960_pos(number) if chess960 else chess.Board()
        while not theirs.is_game_over():
            assert sorted(map(str, ours.legal_moves)) == sorted(map(str, theirs.legal_moves))
            assert (ours.fen(), ours.is_check(), ours.outcome()) == (theirs.fen(), theirs.is_check(), None)
            move = rng.choice(
                [move for move in theirs.legal_moves if theirs.is_castling(move)] or [*theirs.legal_moves]
            )
            for question in ("san", "is_capture", "is_castling"):
                assert getattr(ours, question)(move) == getattr(theirs, question)(move)
            ours.push(move)
            theirs.push(move)
        assert (ours.result(), ours.outcome().winner, str(ours)) == (
            theirs.result(),
            theirs.outcome().winner,
            str(theirs),
        )
        assert {s: (p.piece_type, p.color) for s, p in ours.piece_map().items()} == {
            s: (p.piece_type, p.color) for s, p in theirs.piece_map().items()
        }
        assert ours.to_python_chess().move_stack == theirs.move_stack
        for copy in (lojfer.Board.from_python_chess(theirs), pickle.loads(pickle.dumps(ours))):
            assert copy == ours and copy.move_stack == ours.move_stack
        ends.add(ours.outcome().termination)
    assert "checkmate" in ends and len(ends) >= 3


def test_a_board_draws_itself_and_takes_moves_back():
    board = lojfer.Board()
    assert board.push_san("e4") == lojfer.Move.from_uci("e2e4") == lojfer.Move(chess.E2, chess.E4)
    assert len(ElementTree.fromstring(board._repr_svg_()).findall("{*}use")) == 32
    assert board.pop().uci() == "e2e4" and board == lojfer.Board()


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda: lojfer.Board("8/8/8/8/8/8/8/8 w - -"), ValueError),
        (lambda: lojfer.Board().push_uci("e2e5"), ValueError),
        (lambda: lojfer.Board().push(chess.Move.null()), ValueError),
        (lambda: lojfer.Board().pop(), IndexError),
        (lambda: lojfer.Board().piece_at(64), ValueError),
        (lambda: lojfer.Move.from_uci("é2e4"), ValueError),
        (lambda: lojfer.Move(-1, 3), ValueError),
        (lambda: lojfer.encode([3]), TypeError),
        (lambda: lojfer.encode([], "nothing"), ValueError),
        (lambda: lojfer.read_pgn("absent.pgn"), FileNotFoundError),
    ],
)
def test_mistakes_are_exceptions(mistake, error):
    with pytest.raises(error):
        mistake()


@pytest.mark.parametrize("encoder", ["compact", "alphazero"])
def test_the_environment_masks_rewards_and_restarts_as_the_rules_say(encoder):
    games = lojfer.Environment(12, encoder=encoder, chess960=True, max_plies=150)
    mates = 0
    for _ in range(320):
        boards = [games.board(index) for index in range(12)]
        actions = games.sample()
        encoded = lojfer.encode(boards, encoder)
        assert (games.mask == encoded["mask"]).all() and (games.planes() == encoded["planes"]).all()
        assert games.turns().tolist() == [board.turn for board in boards]
        for index, (board, *result) in enumerate(zip(boards, *games.step(actions), strict=True)):
            (move,) = (move for move in board.legal_moves if board.move_index(move, encoder) == actions[index])
            board.push(move)
            is_over = board.is_game_over(claim_draw=True)
            assert result == [board.is_checkmate(), is_over, not is_over and len(board.move_stack) == 150]
            assert games.board(index).move_stack == ([] if any(result) else board.move_stack)
            mates += result[0]
    assert mates > 0


def test_an_illegal_action_moves_no_game():
    games = lojfer.Environment(2)
    with pytest.raises(ValueError, match="not legal in game 1"):
        games.step([games.sample()[0], np.argmin(games.mask[1])])
    assert games.board(0).move_stack == []
