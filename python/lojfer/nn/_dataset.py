"""Games as a PyTorch dataset."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from .._games import Games
from .._types import PathLike

# No position of a real game has more legal moves.
MAX_MOVES = 218


class Positions(Dataset[dict[str, Tensor]]):
    """The positions of games, or of a run, that have any weight. An item is a row of `Games.batch`."""

    def __init__(self, games: Games | PathLike, encoder: str = "compact") -> None:
        self._games = games if isinstance(games, Games) else Games(games)
        self._encoder = encoder
        self._indices = np.flatnonzero(self._games.weights)

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Tensor]]:
        batch = self._games.batch(self._indices[list(indices)], self._encoder)
        if "moves" in batch:
            # Sparse items must be of one shape, whichever batch they were made in.
            for key in ("moves", "mask", "policy"):
                padding = [(0, 0), (0, max(0, MAX_MOVES - batch[key].shape[1])), (0, 0)]
                batch[key] = np.pad(batch[key], padding[: batch[key].ndim])
        columns = [torch.from_numpy(array).unbind() for array in batch.values()]
        return [dict(zip(batch, row, strict=True)) for row in zip(*columns, strict=True)]
