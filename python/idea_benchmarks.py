"""What each kind of a user's own idea costs: a run's positions a CPU second, beside a plain run's.

`./run python python/idea_benchmarks.py [--seconds 60] [--rounds 1]`. The runs take turns, and each has one worker.
"""

import argparse
import statistics
import tempfile
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import lojfer
from lojfer import GameArrays, nn
from lojfer.features import Bitboard, Side

HORIZON_PLIES = 16
# Those of the default run, which a shorter budget would lower.
DEFAULT_NODES = 48


def blend(game: GameArrays) -> NDArray[np.float32]:
    return (game.value + game.search_value) / np.float32(2)


def captures(game: GameArrays) -> dict[str, Any]:
    men = np.bitwise_count(game.pieces).sum((1, 2))
    later = np.minimum(np.arange(len(game.moves)) + HORIZON_PLIES, len(game.moves))
    return {"captures": men[:-1] - men[later]}


def isolated(us: Side, them: Side) -> Bitboard:
    files = us.pawns.fill(0, 1).fill(0, -1)
    return us.pawns & ~(files.shift(-1, 0) | files.shift(1, 0))


class WithCaptures(nn.Sparse):
    def __init__(self) -> None:
        super().__init__()
        self.captures = torch.nn.Linear(self.description["width"], 1)

    def outputs(self, activations: torch.Tensor, moves: torch.Tensor) -> tuple[Any, ...]:
        return *super().outputs(activations, moves), self.captures(activations)[:, 0]


def loss(batch: dict[str, torch.Tensor], outputs: Any) -> dict[str, torch.Tensor]:
    return nn.losses(batch, outputs) | {"captures": 0.01 * (outputs[2] - batch["captures"]).square().mean()}


def ideas() -> dict[str, dict[str, Any]]:
    return {
        "plain": {},
        "target": {"target": blend},
        "heads": {"heads": {"captures": "mse(weight=0.01)"}, "target": captures},
        "features": {"features": isolated},
        "model": {"model": WithCaptures(), "loss": loss, "target": captures},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="the CPU time of each run")
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    keys = {"run.cpu_seconds": arguments.seconds, "run.workers": 1, "selfplay.nodes": DEFAULT_NODES}
    keys |= {"rating.time_share": 0}
    rates: dict[str, list[float]] = {name: [] for name in ideas()}
    for _ in range(arguments.rounds):
        for name, parts in ideas().items():
            with tempfile.TemporaryDirectory() as folder:
                metrics = lojfer.train(out=f"{folder}/run", overrides=keys, log=None, **parts)["metrics"]
            rates[name].append(metrics["positions"] / metrics["cpu_seconds"])
    for name, own in rates.items():
        shares = [rate / plain for rate, plain in zip(own, rates["plain"])]
        each = ", ".join(f"{share:.0%}" for share in shares)
        print(f"{name:9}{statistics.median(own):8,.0f} {statistics.median(shares):5.0%} ({each})")


if __name__ == "__main__":
    main()
