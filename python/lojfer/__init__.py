"""Reinforcement learning for chess: rules, search, self-play, training and matches.

`lojfer.nn` (PyTorch), `lojfer.frames` (pandas) and `lojfer.cluster` (Ray) are imported when they are first used.
"""

import importlib
from typing import TYPE_CHECKING

from . import features
from ._arena import MatchResult, match
from ._boards import PgnGame, encode, read_pgn
from ._environment import Environment
from ._games import Game, Games
from ._native import VERSION, Board, Move, Outcome, Piece
from ._player import Evaluation, Player
from ._pools import Rating, SprtResult, Tournament, rate, sprt, tournament
from ._results import Line, Node, SearchResult
from ._selfplay import selfplay
from ._training import sweep, train
from ._types import POLICY_SIZE, Evaluator, GameArrays

__version__ = VERSION
WHITE = True
BLACK = False
PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = range(1, 7)

__all__ = [
    "BISHOP",
    "BLACK",
    "KING",
    "KNIGHT",
    "PAWN",
    "POLICY_SIZE",
    "QUEEN",
    "ROOK",
    "WHITE",
    "Board",
    "Environment",
    "Evaluation",
    "Evaluator",
    "Game",
    "GameArrays",
    "Games",
    "Line",
    "MatchResult",
    "Move",
    "Node",
    "Outcome",
    "PgnGame",
    "Piece",
    "Player",
    "Rating",
    "SearchResult",
    "SprtResult",
    "Tournament",
    "encode",
    "features",
    "match",
    "rate",
    "read_pgn",
    "selfplay",
    "sprt",
    "sweep",
    "tournament",
    "train",
]

if TYPE_CHECKING:
    from . import cluster as cluster
    from . import frames as frames
    from . import nn as nn
else:

    def __getattr__(name: str) -> object:
        if name in ("cluster", "frames", "nn"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
