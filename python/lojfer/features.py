"""Sparse inputs of your own, written as a function over bitboards. docs/own-ideas.md explains them.

    def isolated(us, them):
        files = us.pawns.fill(0, 1).fill(0, -1)
        return us.pawns & ~(files.shift(-1, 0) | files.shift(1, 0))

The function is called once, on stand-ins that record what is done with them. The engine evaluates that record.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import NoReturn, TypeAlias

from . import _native

ALL_SQUARES = 2**64 - 1

_NO_BRANCHES = "a feature cannot branch on a bitboard, as by `if`, `and` or `==`; use `&`, `|` and `~`"


class Bitboard:
    """A set of squares, as a side sees them that plays upwards. It has `&`, `|`, `^`, `~`, `<<` and `>>`."""

    def __init__(self, pattern: str, *operands: Bitboard) -> None:
        self._pattern = pattern
        self._operands = operands

    def _with(self, symbol: str, other: Bitboard | int) -> Bitboard:
        if isinstance(other, Count):
            raise TypeError("a count is a finished feature, and takes no operator")
        if not isinstance(other, Bitboard):
            other = Bitboard(hex(operator.index(other) & ALL_SQUARES))
        return Bitboard(f"({{}} {symbol} {{}})", self, other)

    def __and__(self, other: Bitboard | int) -> Bitboard:
        return self._with("&", other)

    def __or__(self, other: Bitboard | int) -> Bitboard:
        return self._with("|", other)

    def __xor__(self, other: Bitboard | int) -> Bitboard:
        return self._with("^", other)

    __rand__ = __and__
    __ror__ = __or__
    __rxor__ = __xor__

    def __invert__(self) -> Bitboard:
        return Bitboard("(~{})", self)

    def __lshift__(self, bits: int) -> Bitboard:
        return Bitboard(f"({{}} << {operator.index(bits)})", self)

    def __rshift__(self, bits: int) -> Bitboard:
        return Bitboard(f"({{}} >> {operator.index(bits)})", self)

    def __bool__(self) -> NoReturn:
        raise TypeError(_NO_BRANCHES)

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError(_NO_BRANCHES)

    def _call(self, method: str, *numbers: int) -> Bitboard:
        return Bitboard(f"{{}}.{method}({', '.join(str(operator.index(number)) for number in numbers)})", self)

    def shift(self, files: int, ranks: int) -> Bitboard:
        """Each square moved to the right and forwards. Those that leave the board are dropped."""
        return self._call("shift", files, ranks)

    def fill(self, files: int, ranks: int) -> Bitboard:
        """The squares, and all that repeating this shift reaches."""
        return self._call("fill", files, ranks)

    def knight_attacks(self) -> Bitboard:
        """What knights on these squares would attack."""
        return self._call("knight_attacks")

    def bishop_attacks(self) -> Bitboard:
        """What bishops on these squares would attack, up to the first piece in their way."""
        return self._call("bishop_attacks")

    def rook_attacks(self) -> Bitboard:
        """What rooks on these squares would attack, up to the first piece in their way."""
        return self._call("rook_attacks")

    def king_attacks(self) -> Bitboard:
        """What kings on these squares would attack."""
        return self._call("king_attacks")

    def count(self, most: int = 8) -> Count:
        """A feature with an input for each number of squares. Any above `most` counts as that."""
        return Count(self._call("count", most))


class Count:
    """What `Bitboard.count` gives."""

    def __init__(self, bits: Bitboard) -> None:
        self._bits = bits

    def __bool__(self) -> NoReturn:
        raise TypeError(_NO_BRANCHES)

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError(_NO_BRANCHES)


class Side:
    """One side's pieces by kind, all its `pieces`, and the squares that it `attacks` or defends."""

    def __init__(self, name: str) -> None:
        self.pawns = Bitboard(f"{name}.pawns")
        self.knights = Bitboard(f"{name}.knights")
        self.bishops = Bitboard(f"{name}.bishops")
        self.rooks = Bitboard(f"{name}.rooks")
        self.queens = Bitboard(f"{name}.queens")
        self.king = Bitboard(f"{name}.king")
        self.pieces = Bitboard(f"{name}.pieces")
        self.attacks = Bitboard(f"{name}.attacks")


Feature: TypeAlias = Bitboard | Count
FeatureFunction: TypeAlias = Callable[[Side, Side], Feature | Iterable[Feature]]


def _program(outputs: list[Bitboard]) -> str:
    """Each operation gets a line, so that the text neither nests nor repeats what is used twice."""
    names: dict[int, str] = {}
    lines: list[str] = []

    def name_of(value: Bitboard) -> str:
        if not value._operands:
            return value._pattern
        if id(value) not in names:
            text = value._pattern.format(*map(name_of, value._operands))
            names[id(value)] = f"v{len(lines) + 1}"
            lines.append(f"{names[id(value)]} = {text[1:-1] if text.startswith('(') else text}")
        return names[id(value)]

    results = [name_of(output) for output in outputs]
    return "; ".join(lines + results)


def trace(function: FeatureFunction | str) -> str:
    """The expressions of a function of features, as `network.features` takes them. Expressions are only checked."""
    if isinstance(function, str):
        return _native.features(function)
    answer = function(Side("us"), Side("them"))
    features = list(answer) if isinstance(answer, Iterable) else [answer]
    if not features or not all(isinstance(feature, Bitboard | Count) for feature in features):
        raise TypeError("a function of features returns a bitboard, a count, or several of them")
    return _native.features(_program([part._bits if isinstance(part, Count) else part for part in features]))
