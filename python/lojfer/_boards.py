"""Boards from files and from other forms, and as arrays."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _native
from ._native import Board
from ._types import Batch, PathLike


class PgnGame(NamedTuple):
    """A game's tags, and its board after the last move."""

    tags: dict[str, str]
    board: Board


def as_board(board: Any, rules: str | None = None) -> Board:
    """A FEN is read under `rules`, or as chess. A board has its own."""
    if isinstance(board, Board):
        return board
    if isinstance(board, str):
        return Board(board, rules=rules or "chess")
    if hasattr(board, "move_stack"):
        return Board.from_python_chess(board)
    raise TypeError(f"a board is a lojfer.Board, a chess.Board or a FEN, not {type(board).__name__}")


def as_boards(boards: Iterable[Any], rules: str | None = None) -> list[Board]:
    if isinstance(boards, str) or hasattr(boards, "move_stack"):
        raise TypeError("give a list of boards, even of one")
    return [as_board(board, rules) for board in boards]


def encode(boards: Iterable[Any], encoder: str = "compact") -> Batch:
    """The network inputs of boards or FENs, with a `mask` of their legal moves.

    `compact` and `alphazero` give `planes`; `sparse` gives `inputs` and `moves`.
    """
    return _native.encode(as_boards(boards), encoder)


def read_pgn(path: PathLike) -> list[PgnGame]:
    """All games of a PGN file, plain or packed. Each that cannot be read is skipped with a warning."""
    games, skipped = _native.read_pgn(path)
    for message in skipped:
        warnings.warn(message, stacklevel=2)
    return [PgnGame(dict(tags), board) for tags, board in games]
