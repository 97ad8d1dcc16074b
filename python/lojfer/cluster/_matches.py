"""A match whose pairs of games are shared out."""

import contextlib
import copy
import dataclasses
import hashlib
import itertools
import tempfile
import uuid
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import ray

from .. import _native
from .._arena import MatchResult, Terms
from .._command import Log, print_progress
from .._evaluators import is_sparse, is_torch_module
from .._fingerprint import fingerprint
from .._player import Player, PlayerLike, as_player
from .._types import PathLike, check_counts
from ._tasks import Workers, connect, device_for, write_book

GAMES = 100
PAIRS_PER_TASK = 16

# A player's name or callable, its network file's content, and its settings.
Packed = tuple[Any, bytes | None, dict[str, Any]]


def pack(player: Player, gpus: float) -> Packed:
    source = player._head if player._model is None else player._model
    settings = player.settings
    if is_torch_module(player._model):
        # A worker need not have the device that the module is on here.
        source = copy.deepcopy(player._model).cpu()
        settings = settings | {"device": device_for(settings.get("device", ""), gpus), "precision": player._precision}
    network = player._network.read_bytes() if player._network else None
    return source, network, settings


def unpack(packed: Packed, path: Path) -> Player:
    source, network, settings = packed
    if network is None:
        return Player(source, **settings)
    path = path.with_suffix(".onnx" if source.lower().endswith(".onnx") else "")
    path.write_bytes(network)
    return Player(path, **settings)


def play(
    players: list[Packed], engines: list[str | None], book: bytes | None, terms: Terms, pairs: tuple[int, int]
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        first, second = (unpack(packed, Path(folder, str(index))) for index, packed in enumerate(players))
        for player, engine in zip((first, second), engines):
            if player._native.engine_digest() != engine:
                name = player.settings["name"]
                raise ValueError(f"`{name}` is another build on a node than the match began with; give all the same")
        if book is not None and terms.book is not None:
            terms = dataclasses.replace(terms, book=write_book(folder, terms.book, book))
        part, _skipped = terms.play(first, second, part=pairs)
        return part


def model_content(player: Player) -> dict[str, Any] | None:
    """What tells apart the models that run in Python. None for any other player."""
    model = player._model
    if model is None:
        return None
    if is_torch_module(model):
        from ..nn import _files

        # A sparse module that plays through PyTorch has more to it than its weights.
        if type(model) in _files.ARCHITECTURES.values() and not is_sparse(model):
            network = _files.content_of(model)
            return {"parts": {"the network": hashlib.sha256(network).hexdigest()}, "is_built_in": True}
    if digest := fingerprint(model):
        return {"parts": {"the source or the weights": digest}, "is_built_in": False}
    # Nothing shows that it is unchanged, so it never counts as the same.
    return {"parts": {"perhaps the unreadable model": uuid.uuid4().hex}, "is_built_in": False}


def default_journal(first: Player, second: Player, terms: Terms, models: list[dict[str, Any] | None]) -> Path | None:
    """None if the match cannot be resumed without the user's help."""
    if any(model is not None and not model["is_built_in"] for model in models):
        # A user's own model may depend on more than its source and its weights.
        return None
    try:
        return _native.Journal.default_path(first._native, second._native, terms.as_json(models=models))
    except OSError as error:
        warnings.warn(f"this match cannot be resumed, since {error}; `--journal FILE` mends that", stacklevel=2)
        return None


def missing_ranges(pairs: int, known: Collection[int], most: int) -> Iterator[tuple[int, int]]:
    """The pairs that are not known, in ranges of at most `most`."""
    for (is_known, _), group in itertools.groupby(range(pairs), lambda pair: (pair in known, pair // most)):
        if not is_known:
            numbers = list(group)
            yield numbers[0], numbers[-1] + 1


def play_missing(
    terms: Terms, players: list[Player], journal: _native.Journal, pairs_per_task: int, workers: Workers
) -> None:
    packed = ray.put([pack(player, workers.gpus) for player in players])
    engines = [player._native.engine_digest() for player in players]
    book = ray.put(None if terms.book is None else Path(terms.book).read_bytes())
    ranges = missing_ranges((terms.games + 1) // 2, set(journal.pairs), pairs_per_task)
    with workers:
        results = {workers.submit(play, packed, engines, book, terms, pairs) for pairs in ranges}
        while results:
            done = workers.first_done(results)
            results.remove(done)
            journal.append(done.result())


@contextlib.contextmanager
def journalled_match(
    first: PlayerLike,
    second: PlayerLike,
    terms: Terms,
    *,
    address: str | None = None,
    pairs_per_task: int = PAIRS_PER_TASK,
    gpus_per_task: float = 0,
    journal: PathLike | None = None,
    pgn: PathLike | None = None,
    log: Log = print_progress,
) -> Iterator[MatchResult]:
    """Plays a match and yields its result. A default journal is removed only once the caller's block has succeeded."""
    check_counts(pairs_per_task=pairs_per_task)
    first = as_player(first)
    second = as_player(second)
    players = [first, second]
    models = [model_content(player) for player in players]
    _native.check_outputs(terms.book, pgn, journal)
    connect(address)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(journal or default_journal(first, second, terms, models) or Path(scratch, "journal.jsonl"))
        opened = _native.Journal(first._native, second._native, terms.as_json(journal=path, models=models))
        with contextlib.closing(opened):
            if opened.pairs and log is not None:
                log(f"resuming with {2 * len(opened.pairs)} games already played")
            play_missing(terms, players, opened, pairs_per_task, Workers(1, gpus_per_task, log))
        # These only read the journal, since it now has every pair.
        yield MatchResult(**terms.figures(first, second, journal=path, models=models))
        if pgn is not None:
            terms.play(first, second, journal=path, models=models, pgn=pgn)
        if journal is None:
            path.unlink(missing_ok=True)


def match(
    first: PlayerLike,
    second: PlayerLike,
    games: int = GAMES,
    *,
    nodes: int | None = None,
    movetime: int | None = None,
    tc: str | None = None,
    book: PathLike | None = None,
    chess960: bool = False,
    max_moves: int | None = None,
    seed: int = 0,
    rules: str | None = None,
    address: str | None = None,
    pairs_per_task: int = PAIRS_PER_TASK,
    gpus_per_task: float = 0,
    journal: PathLike | None = None,
    log: Log = print_progress,
) -> MatchResult:
    """As `lojfer.match`, with the same games when the limits are in nodes. Every node needs the same outside engine.

    After an interruption the same call resumes, from a journal such as `lojfer match` keeps. One named by `journal` is
    kept, so that more `games` extend the match. A match with a model of your own resumes only from a named journal.
    """
    terms = Terms(games, nodes, movetime, tc, book, chess960, max_moves, seed, rules=rules)
    with journalled_match(
        first,
        second,
        terms,
        address=address,
        pairs_per_task=pairs_per_task,
        gpus_per_task=gpus_per_task,
        journal=journal,
        log=log,
    ) as result:
        return result
