"""Matches."""

import json
import tempfile
import warnings
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from . import _native
from ._boards import as_board
from ._cores import undo_pinning
from ._native import Board
from ._player import Player, PlayerLike, as_player
from ._types import MAX_THREADS, PathLike, check_counts, to_json


@dataclass(frozen=True)
class MatchResult:
    """A match from its first player's side. `elo_error` is half the width of the 95% interval."""

    wins: int
    draws: int
    losses: int
    score: float
    elo: float
    elo_error: float
    los: float
    """The likelihood of superiority: the chance that it is the stronger."""
    pairs: list[int]
    """How many pairs of games scored 0, 0.5, 1, 1.5 and 2 points."""
    duplicate_pairs: int
    """Pairs that repeated earlier games, and are in no other count."""
    ends: dict[str, int]
    pgn: str = field(repr=False)
    """All its games."""
    searches: list[str] = field(default_factory=list, kw_only=True)
    """The name of each player's search."""
    ms_per_move: list[float] = field(default_factory=list, kw_only=True, compare=False)
    """The time that each player really took for a move."""
    overran: list[bool] = field(default_factory=list, kw_only=True, compare=False)
    """Whether each took clearly longer than its `movetime`."""


@dataclass(frozen=True)
class Terms:
    """The limits and the openings that every kind of contest takes, checked."""

    games: int
    nodes: int | None
    movetime: int | None
    tc: str | None
    book: PathLike | None
    chess960: bool
    max_moves: int | None
    seed: int
    concurrency: int | None = None
    rules: str | None = None

    def __post_init__(self) -> None:
        check_counts(1, MAX_THREADS, concurrency=self.concurrency)
        check_counts(games=self.games, nodes=self.nodes, movetime=self.movetime, max_moves=self.max_moves)
        check_counts(0, seed=self.seed)
        undo_pinning()

    def as_json(self, **more: Any) -> str:
        """As the extension takes them. `more` are the other fields of its `Terms`."""
        return to_json(asdict(self) | more)

    def play(self, first: Player, second: Player, **more: Any) -> tuple[str, list[str]]:
        return _native.contest(first._native, second._native, self.as_json(**more))

    def figures(self, first: Player, second: Player, **more: Any) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            pgn = Path(folder, "games.pgn")
            figures, skipped = self.play(first, second, pgn=pgn, **more)
            for message in skipped:
                warnings.warn(message, stacklevel=3)
            return dict(json.loads(figures), pgn=pgn.read_text("utf-8"))


def match(
    first: PlayerLike,
    second: PlayerLike,
    games: int = 100,
    *,
    nodes: int | None = None,
    movetime: int | None = None,
    tc: str | None = None,
    book: PathLike | None = None,
    chess960: bool = False,
    max_moves: int | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    start: Any = None,
    fixed_colours: bool = False,
    rules: str | None = None,
) -> MatchResult:
    """Plays each opening with both colours, as `lojfer match` does.

    A player's own limits replace these; with none, a move is 800 nodes. `movetime` is in milliseconds, and `tc` is a
    clock such as `"10+0.1"`. All games begin from any `start`, a board or a FEN, after a few random moves that win or
    lose no material. With `fixed_colours` the first player is always White. Without `rules` the players' own hold,
    or those of a board that is the `start`, and they must agree.
    """
    if start is not None and (book is not None or chess960):
        raise ValueError("`start` takes the place of `book` and `chess960`; give only one")
    players = as_player(first), as_player(second)
    if start is not None and not isinstance(start, str):
        board = as_board(start)
        # It may be a position of standard chess for players of other rules, but not the other way round.
        if board.rules != "chess":
            named = [rules] if rules else [player.rules for player in players]
            if any(own is not None and Board(rules=own).rules != board.rules for own in named):
                raise ValueError(f'`start` is a board of `{board.rules}`; give `rules="{board.rules}"` to play that')
            rules = board.rules
        start = board.fen()
    terms = Terms(games, nodes, movetime, tc, book, chess960, max_moves, seed, concurrency, rules)
    return MatchResult(**terms.figures(*players, start=start, fixed_colours=fixed_colours))
