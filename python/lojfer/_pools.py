"""Sequential tests, tournaments and ratings. Their limits and openings are those of `match`."""

import json
import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native
from ._arena import MatchResult, Terms
from ._player import PlayerLike, as_player
from ._types import PathLike

MAX_RATING = 10_000


@dataclass(frozen=True)
class SprtResult(MatchResult):
    """A match that a sequential probability ratio test has ended."""

    verdict: Literal["H0", "H1"] | None
    """The hypothesis that was accepted; None if the games ran out first."""
    llr: float
    llr_bounds: list[float]


@dataclass(frozen=True)
class Rating:
    """A player's rating. `elo_error` is half the width of the 95% interval."""

    name: str
    search: str
    elo: float
    elo_error: float
    absolute: bool = False
    """Whether it is on the scale of outside engines. Otherwise 0 is a tournament's mean, or for `rate` random play."""
    anchors: list[dict[str, Any]] = field(default_factory=list, repr=False)
    """For `rate`: each opponent's `name`, `rating`, `ms_per_move` and `overran`, with the `games` and `score`."""
    ms_per_move: float | None = None
    """For `rate`: the time that the player really took."""
    overran: bool = False
    """For `rate`: whether that was clearly more than it was given."""


@dataclass(frozen=True)
class Tournament:
    """The ratings of a tournament, and the result of each pairing."""

    ratings: list[Rating]
    """In the order of the players."""
    pairings: dict[tuple[int, int], MatchResult] = field(repr=False)
    """By the two players' indices, from the first one's side, and without PGN."""


def sprt(
    first: PlayerLike,
    second: PlayerLike,
    elo0: float = 0,
    elo1: float = 5,
    *,
    model: Literal["normalized", "logistic"] = "normalized",
    alpha: float = 0.05,
    beta: float = 0.05,
    games: int = 200_000,
    nodes: int | None = None,
    movetime: int | None = None,
    tc: str | None = None,
    book: PathLike | None = None,
    chess960: bool = False,
    max_moves: int | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    rules: str | None = None,
) -> SprtResult:
    """Plays until a lead of `elo0` can be told from one of `elo1`, as `lojfer match --sprt` does, or `games` are up."""
    if model not in ("normalized", "logistic"):
        raise ValueError(f"`model` is normalized or logistic, not {model!r}")
    terms = Terms(games, nodes, movetime, tc, book, chess960, max_moves, seed, concurrency, rules)
    test = {"elo0": elo0, "elo1": elo1, "is_logistic": model == "logistic", "alpha": alpha, "beta": beta}
    return SprtResult(**terms.figures(as_player(first), as_player(second), sprt=test))


def tournament(
    players: Iterable[PlayerLike],
    games: int = 20,
    *,
    gauntlet: bool = False,
    nodes: int | None = None,
    movetime: int | None = None,
    tc: str | None = None,
    book: PathLike | None = None,
    chess960: bool = False,
    max_moves: int | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    rules: str | None = None,
) -> Tournament:
    """Plays `games` for each pairing, and rates the players in one pool. In a `gauntlet` the others meet only the first."""
    entrants = [] if isinstance(players, str) else [as_player(player)._native for player in players]
    if len(entrants) < 2:
        raise ValueError("a tournament needs a list of at least two players")
    terms = Terms(games, nodes, movetime, tc, book, chess960, max_moves, seed, concurrency, rules)
    text, skipped = _native.tournament(entrants, terms.as_json(), gauntlet)
    for message in skipped:
        warnings.warn(message, stacklevel=2)
    figures = json.loads(text)
    ratings = [Rating(*entry) for entry in figures["ratings"]]
    pairings = {
        (first, second): MatchResult(**tally, pgn="", searches=[ratings[first].search, ratings[second].search])
        for (first, second), tally in figures["pairings"]
    }
    return Tournament(ratings, pairings)


def rate(
    player: PlayerLike,
    games: int = 100,
    *,
    anchors: Mapping[Any, float] | None = None,
    stockfish: PathLike | None = None,
    nodes: int | None = None,
    movetime: int | None = None,
    seed: int = 0,
    concurrency: int | None = None,
) -> Rating:
    """Estimates a rating as `lojfer rate` does, at 50 ms a move unless told.

    `anchors` are full-strength players with their ratings. `stockfish` is that program, or "none" to do without it.
    """
    anchors = anchors or {}
    if not all(math.isfinite(rating) and abs(rating) < MAX_RATING for rating in anchors.values()):
        raise ValueError("an anchor's rating is a number below 10,000")
    terms = Terms(
        games, nodes, movetime, tc=None, book=None, chess960=False, max_moves=None, seed=seed, concurrency=concurrency
    )
    entrants = [as_player(one)._native for one in (player, *anchors)]
    return Rating(**json.loads(_native.rate(entrants, list(anchors.values()), stockfish, terms.as_json())))
