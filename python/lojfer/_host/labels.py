"""The user's target: a call for each game, on NumPy arrays."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._types import Floats, GameArrays
from .wire import Message

# The names that every batch has already.
RESERVED = {"planes", "policy", "mask", "plies_left"}
SUM_TOLERANCE = 1e-3
NO_LABELS = np.empty(0, np.float32)


def for_head(head: Mapping[str, Any], labels: Floats) -> Floats:
    """A head's labels, with a column for each of its outputs."""
    name, size = head["name"], head["size"]
    if head["loss"] == "cross-entropy" and labels.ndim == 1:
        classes = labels.astype(np.intp)
        if (classes != labels).any() or classes.min() < 0 or classes.max() >= size:
            raise ValueError(f"`{name}` must be classes from 0 to {size - 1}, or {size} chances in each row")
        return np.equal(classes[:, None], np.arange(size)).astype(np.float32)
    rows = labels.reshape(len(labels), -1)
    if rows.shape[1] != size:
        raise ValueError(f"`{name}` has {rows.shape[1]} numbers in a row, and its head `size={size}`")
    if head["loss"] != "mse" and (rows.min() < 0 or rows.max() > 1):
        raise ValueError(f"`{name}` must be chances, from 0 to 1")
    if head["loss"] == "cross-entropy" and abs(rows.sum(1) - 1).max() > SUM_TOLERANCE:
        raise ValueError(f"each row of `{name}` must add up to 1")
    return rows


def check_finite(name: str, labels: Floats, counts: list[int]) -> None:
    """`labels` are those of games with this many rows each."""
    if not np.isfinite(labels).all():
        place = tuple(np.argwhere(~np.isfinite(labels))[0])
        found = "NaN" if np.isnan(labels[place]) else "an infinity"
        row = np.concatenate([np.arange(count) for count in counts])[place[0]]
        raise ValueError(f"`{name}` has {found} in row {row}; every label must be a finite number")


def with_usual_where_unscored(value: Floats, usual: Floats, searched: Floats) -> Floats:
    """A label that was made from a missing score falls back to the usual one."""
    if value.shape != usual.shape:
        return value
    return np.where(np.isnan(searched[:, :1]) & np.isnan(value).any(1, keepdims=True), usual, value)


def check_chances(value: Floats) -> None:
    if value.shape[1:] != (3,) or value.min() < -SUM_TOLERANCE or abs(value.sum(1) - 1).max() > SUM_TOLERANCE:
        raise ValueError("each row of `value` must be the chances of a win, a draw and a loss, which add up to 1")


class Labeller:
    """Calls the target, and checks its labels."""

    def __init__(self, target: Callable[[GameArrays], Any], heads: list[dict[str, Any]], has_loss: bool) -> None:
        self.target = target
        self.heads = {head["name"]: head for head in heads}
        self.has_loss = has_loss
        self.shapes: dict[str, tuple[int, ...]] = {}
        """The shape of each label, for one position."""

    @property
    def columns(self) -> dict[str, tuple[int, ...]]:
        """The shapes of those beside the value."""
        return {name: shape for name, shape in self.shapes.items() if name != "value"}

    def label(self, request: Message) -> Message:
        """A request has several games end to end, whose labels are checked at once."""
        pieces = request.array("pieces", np.uint64, -1, 2, 6)
        turn = request.array("turn", np.bool_, -1)
        moves = request.array("moves", np.uint8, -1, 2)
        searched = request.array("search_value", np.float32, -1, 3)
        usual = request.array("value", np.float32, -1, 3)
        answers = []
        first = 0
        for index, (count, number, winner, end) in enumerate(request.fields["games"]):
            rows = slice(first, first + count)
            # Each game has one more board than moves.
            boards = slice(first + index, first + index + count + 1)
            game = GameArrays(
                pieces[boards], turn[boards], moves[rows], searched[rows], usual[rows], number, winner, end
            )
            answers.append(self.labels_of(game))
            first += count
        labels = {name: np.concatenate([answer[name] for answer in answers]) for name in sorted(self.shapes)}
        labels["value"] = with_usual_where_unscored(labels["value"], usual, searched)
        for name, array in labels.items():
            check_finite(name, array, [len(answer[name]) for answer in answers])
        value = labels.pop("value")
        check_chances(value)
        extras = [self.further_rows(name, array) for name, array in labels.items()]
        return Message(arrays={"value": value, "extras": np.hstack(extras) if extras else NO_LABELS})

    def labels_of(self, game: GameArrays) -> dict[str, Floats]:
        answer = self.target(game)
        if answer is None:
            raise TypeError("the target returned None, and not labels")
        named = {"value": game.value, **answer} if isinstance(answer, Mapping) else {"value": answer}
        # A copy, since the target may fill the same array again for the next game.
        labels = {name: np.array(array, np.float32) for name, array in named.items()}
        for name, array in labels.items():
            if array.shape[:1] != (len(game.moves),):
                raise ValueError(f"`{name}` must have {len(game.moves)} rows, not the shape {array.shape}")
        shapes = {name: array.shape[1:] for name, array in labels.items()}
        if shapes != self.shapes:
            self.check_names(shapes)
            self.shapes = shapes
        return labels

    def check_names(self, shapes: dict[str, tuple[int, ...]]) -> None:
        if self.shapes:
            raise ValueError(f"every game must get the same labels, not {self.shapes} and then {shapes}")
        if reserved := shapes.keys() & RESERVED:
            raise ValueError(f"a label cannot be called `{min(reserved)}`, which every batch has")
        if missing := self.heads.keys() - shapes.keys():
            raise ValueError(f"the head `{min(missing)}` needs a label of that name")
        if not self.has_loss and (unused := shapes.keys() - {"value", *self.heads}):
            raise ValueError(f"nothing would learn from `{min(unused)}`; give it a head, or a loss that uses it")

    def further_rows(self, name: str, labels: Floats) -> Floats:
        return for_head(self.heads[name], labels) if name in self.heads else labels.reshape(len(labels), -1)
