"""Chess as a vectorised environment."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._native import Board
from ._types import POLICY_SIZE, Floats, check_counts


class Environment:
    """`size` games, in each of which one agent plays both sides. A game that ends starts again at once.

    An action is one of a deep network's 4,672 policy outputs, in the encoder's view of the board; `Board.move_index`
    gives a move's. Draws by repetition and by fifty moves are always claimed.
    """

    def __init__(
        self,
        size: int,
        *,
        encoder: str = "compact",
        seed: int = 0,
        rules: str = "chess",
        chess960: bool = False,
        max_plies: int = 512,
    ) -> None:
        check_counts(size=size, max_plies=max_plies)
        check_counts(0, seed=seed)
        mask = np.zeros((size, POLICY_SIZE), np.bool_)
        self._native = _native.Environment(mask, encoder, seed, rules, chess960, max_plies)
        self.mask: NDArray[np.bool_] = self._native.mask.view()
        """The legal actions, `[size, 4672]`. Every step changes it in place, so copy it to keep it."""
        self.mask.flags.writeable = False

    def __len__(self) -> int:
        return len(self.mask)

    def step(self, actions: ArrayLike) -> tuple[Floats, NDArray[np.bool_], NDArray[np.bool_]]:
        """Plays an action in each game, and returns `(reward, terminated, truncated)`.

        The reward is for the side that moved: 1 if it won, -1 if it lost, as it can only in a race, and otherwise 0. If
        an action is illegal, no game moves.
        """
        chosen = np.asarray(actions)
        if chosen.ndim != 1 or chosen.dtype.kind not in "iu":
            raise ValueError("give one whole number for each game")
        return self._native.step(chosen.astype(np.int64, copy=False))

    def sample(self) -> NDArray[np.int64]:
        """A uniformly random legal action for each game."""
        return self._native.sample()

    def planes(self) -> Floats:
        """The observations, `[size, C, 8, 8]`, from the mover's side."""
        return self._native.planes()

    def turns(self) -> NDArray[np.bool_]:
        """True where White is to move."""
        return self._native.turns()

    def board(self, index: int) -> Board:
        """A copy of one game."""
        return self._native.board(range(len(self))[index])
