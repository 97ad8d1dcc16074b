"""Self-play."""

import warnings
from typing import Any

from . import _native
from ._cores import undo_pinning
from ._games import TD_LAMBDA, Games
from ._player import GENERAL_KEYS, PlayerLike, as_player
from ._types import MAX_THREADS, check_counts, to_json


def selfplay(
    player: PlayerLike,
    games: int,
    *,
    seed: int = 0,
    first: int = 0,
    workers: int = 1,
    td_lambda: float = TD_LAMBDA,
    **settings: Any,
) -> Games:
    """Plays the games numbered from `first`. A game depends on the seed and its number, not on the workers.

    `settings` are the keys of a config's `[selfplay]` and `[search]`, such as `nodes=32, search="puct"`. They go on top
    of the player's own, and the rest have their defaults. `book` names a file of openings, and `rules`
    other rules than the player's own.
    """
    check_counts(games=games)
    check_counts(1, MAX_THREADS, workers=workers)
    check_counts(0, seed=seed, first=first)
    player = as_player(player)
    inherited = {
        key: value for key, value in player.settings.items() if key in ("nodes", "rules") or key not in GENERAL_KEYS
    }
    keys = to_json(inherited | settings)
    undo_pinning()
    played, _counts, skipped = _native.selfplay(player._native, (first, first + games), keys, seed, workers, td_lambda)
    for message in skipped:
        warnings.warn(message, stacklevel=2)
    return Games._of(played)
