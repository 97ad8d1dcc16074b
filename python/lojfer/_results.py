"""What a search has found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from ._native import Move

Chances = tuple[float, float, float]


@dataclass(frozen=True)
class Line:
    """A root move, and the play that the search expects after it. `wdl` and `mate` are for the side to move."""

    moves: list[Move]
    prior: float
    visits: int
    wdl: Chances
    mate: int | None


class Node:
    """A visited node of a search's tree."""

    def __init__(self, tree: tuple[NDArray[Any], NDArray[Any]], index: int) -> None:
        links, numbers = tree
        origin, target, promotion, visits, first_child, child_count = links[index].tolist()
        prior, win, draw, loss = numbers[index].tolist()
        is_root = index == 0
        self._tree = tree
        self._children = range(first_child, first_child + child_count)
        self.move: Move | None = None if is_root else Move(origin, target, promotion or None)
        """The move that leads here; None at the root."""
        self.prior: float = 1.0 if is_root else prior
        self.visits: int = visits
        self.wdl: Chances = (win, draw, loss)
        """The chances of the side that played `move`; at the root, of the side to move."""

    @property
    def score(self) -> float:
        """The expected score that `wdl` gives, from 0 to 1."""
        return self.wdl[0] + self.wdl[1] / 2

    @property
    def children(self) -> list[Node]:
        """The moves that were tried here, the most visited first."""
        return sorted((Node(self._tree, index) for index in self._children), key=lambda node: -node.visits)

    def __repr__(self) -> str:
        return f"<Node {self.move or 'root'}: {self.visits} visits, score {self.score:.3f}>"


@dataclass(frozen=True)
class SearchResult:
    """A search's move with its chances, and how it came to it."""

    move: Move
    wdl: Chances
    mate: int | None
    """Moves to a proven mate; negative when receiving it."""
    nodes: int
    policy: dict[Move, float] = field(repr=False)
    """The target that training would learn."""
    lines: list[Line] = field(repr=False)
    """One for each root move, the most trusted first."""
    root: Node = field(repr=False, compare=False)
    """The tree. Alpha-beta keeps none, so there it has no children."""


def search_result(found: Any) -> SearchResult:
    move, wdl, mate, policy, lines, nodes, tree = found
    lines = [Line(moves, prior, visits, tuple(chances), mate_in) for moves, prior, visits, chances, mate_in in lines]
    return SearchResult(move, tuple(wdl), mate, nodes, dict(policy), lines, Node(tree, 0))
