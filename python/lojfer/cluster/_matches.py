"""A match whose pairs of games are shared out."""

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

import ray

from .._arena import MatchResult, Terms
from .._player import Player, PlayerLike, as_player
from .._types import PathLike, check_counts
from ._tasks import cancelling, connect, submit

# A player's name or callable, its network file's content, and its settings.
Packed = tuple[Any, bytes | None, dict[str, Any]]


def pack(player: Player) -> Packed:
    source = player._head if player._model is None else player._model
    return source, player._network.read_bytes() if player._network else None, player.settings


def unpack(packed: Packed, path: Path) -> Player:
    source, network, settings = packed
    if network is not None:
        path.write_bytes(network)
    return Player(source if network is None else path, **settings)


def play(players: list[Packed], book: bytes | None, terms: Terms, pairs: tuple[int, int]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        first, second = (unpack(packed, Path(folder, str(index))) for index, packed in enumerate(players))
        if book is not None and terms.book is not None:
            # Its name tells PGN from EPD.
            path = Path(folder, f"book-{Path(terms.book).name}")
            path.write_bytes(book)
            terms = dataclasses.replace(terms, book=path)
        return terms.play(first, second, part=pairs)[0]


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
    address: str | None = None,
    pairs_per_task: int = 16,
    gpus_per_task: float = 0,
) -> MatchResult:
    """As `lojfer.match`, with the same games when the limits are in nodes. An outside engine must be on every node."""
    check_counts(pairs_per_task=pairs_per_task)
    terms, players = (
        Terms(games, nodes, movetime, tc, book, chess960, max_moves, seed),
        [as_player(first), as_player(second)],
    )
    # No pair, so that bad terms are refused here.
    terms.play(*players, part=(0, 0))
    connect(address)
    shared = ray.put([pack(player) for player in players]), ray.put(None if book is None else Path(book).read_bytes())
    starts = range(0, (games + 1) // 2, pairs_per_task)
    tasks = [submit(play, *shared, terms, (start, start + pairs_per_task), gpus=gpus_per_task) for start in starts]
    with cancelling(tasks):
        return terms.conclude(*players, parts="".join(ray.get(tasks)))
