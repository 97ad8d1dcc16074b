"""Players: a network, a baseline, an outside engine or a Python callable, with search settings."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._boards import as_board, as_boards
from ._evaluators import checked, encoder_of, is_sparse, is_torch_module
from ._results import SearchResult, search_result
from ._types import Evaluator, Floats, PathLike, check_counts, to_json

DEFAULT_NODES = 800
# The settings that belong to no particular search.
GENERAL_KEYS = {
    "name",
    "rules",
    "nodes",
    "movetime",
    "tc",
    "depth",
    "device",
    "precision",
    "batch_size",
    "threads",
    "cache_mb",
}
# Those that every search has.
SHARED_KEYS = {
    "policy_temperature",
    "tree_reuse",
    "mate_proving",
    "transpositions",
    "memory_mb",
    "syzygy_path",
    "SyzygyPath",
}


@dataclass(frozen=True)
class Evaluation:
    """A network's answers, a row for each board."""

    wdl: Floats
    """The chances of a win, a draw and a loss for the side to move."""
    priors: Floats
    """A probability for each of `board.legal_moves`, in that order, padded with zeros."""

    @property
    def score(self) -> Floats:
        """The expected scores, from 0 to 1."""
        return self.wdl[:, 0] + self.wdl[:, 1] * np.float32(0.5)


def _adapt(model: Any, device: str, precision: str) -> tuple[Evaluator, str]:
    """The evaluator that search calls, and its encoder. Only a torch module has a device."""
    encoder = encoder_of(model)
    if is_torch_module(model):
        from .nn._play import evaluator

        model = evaluator(model, device, precision)
    return checked(model), encoder


def _for_kernels(model: Any) -> bytes | None:
    """The network file of a sparse module in which only weights can have been changed."""
    if not is_sparse(model):
        return None
    from .nn._files import content_of
    from .nn._sparse import Sparse, is_plain

    return content_of(model) if isinstance(model, Sparse) and is_plain(model) else None


class Player:
    """Something that plays chess.

    `source` is a name as the command line takes it (`"runs/a@12"`, `"default"`, `"uci:stockfish"`), a path, an
    `Evaluator`, a torch module, or another player. `settings` are the keys of docs/search.md, the limits `nodes`,
    `movetime` and `tc`, and for Python evaluators and deep networks `batch_size`, `cache_mb`, `device` and `precision`.
    With `rules` it plays others than its network's own.
    """

    def __init__(self, source: PlayerLike, **settings: Any) -> None:
        # The built-in player or the network file that the extension loads. A `_model` replaces its evaluator.
        self._head: str = "uniform"
        self._network: Path | None = None
        self._model: Any = None
        # Holds the `_network` of a sparse module.
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        # Unless it is told otherwise, a network file plays in the device's best precision and a module in its own.
        precision = "f32"
        if isinstance(source, Player):
            self._head = source._head
            self._network = source._network
            self._model = source._model
            inherited = source.settings
            precision = source._precision
            self._folder = source._folder
            # Another search has other keys.
            if "search" in inherited and settings.get("search", inherited["search"]) != inherited["search"]:
                inherited = {key: value for key, value in inherited.items() if key in GENERAL_KEYS | SHARED_KEYS}
        elif callable(source):
            inherited = {"name": getattr(source, "__name__", type(source).__name__)}
            if (content := _for_kernels(source)) is None:
                self._model = source
            else:
                self._folder = tempfile.TemporaryDirectory(prefix="lojfer-")
                self._network = Path(self._folder.name, "network.safetensors")
                self._network.write_bytes(content)
                self._head = str(self._network)
        else:
            head, network, keys = _native.read_player(os.fspath(source))
            inherited = json.loads(keys)
            if network and _native.is_deep(network):
                from . import nn

                self._model = nn.load(network)
                inherited = {"device": "auto", **inherited}
                precision = "auto"
            else:
                self._head = head
                self._network = network
        if isinstance(own_rules := getattr(self._model, "rules", None), str):
            inherited = {"rules": own_rules, **inherited}
        self.settings: dict[str, Any] = {**inherited, **settings}
        """Its settings, with its `name`. Changing them changes nothing: make a new player from this one."""
        self._precision: str = self.settings.get("precision", precision)
        device = self.settings.get("device", "")
        evaluator = None if self._model is None else _adapt(self._model, device, self._precision)
        self._native = _native.Player(self._head, self._network, to_json(self.settings), evaluator)

    @property
    def rules(self) -> str | None:
        """The rules that it plays. `None` if it has none of its own, like `random`, and so plays any."""
        return self._native.rules

    def evaluate(self, boards: Iterable[Any]) -> Evaluation:
        """The network's own opinion of boards or FENs, with no search."""
        return Evaluation(*_native.evaluate(self._native, as_boards(boards, self.rules)))

    def search(self, board: Any, nodes: int | None = None, *, seed: int = 0) -> SearchResult:
        """Searches a board or a FEN, for the player's own `nodes` or 800 unless told."""
        return self.search_many([as_board(board, self.rules)], nodes, seed=seed)[0]

    def search_many(self, boards: Iterable[Any], nodes: int | None = None, *, seed: int = 0) -> list[SearchResult]:
        """Searches many boards side by side, so that an evaluator gets full batches."""
        nodes = self.settings.get("nodes", DEFAULT_NODES) if nodes is None else nodes
        check_counts(nodes=nodes)
        check_counts(0, seed=seed)
        return [
            search_result(found) for found in _native.search(self._native, as_boards(boards, self.rules), nodes, seed)
        ]

    def __repr__(self) -> str:
        return f"<Player {', '.join(f'{key}={value}' for key, value in self.settings.items())}>"


PlayerLike: TypeAlias = Player | PathLike | Evaluator


def as_player(source: PlayerLike) -> Player:
    return source if isinstance(source, Player) else Player(source)
