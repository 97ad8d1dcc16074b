"""A user's file of models and functions, which configs name."""

import json
from pathlib import Path

import numpy as np
import torch

import lojfer.nn


class Tiny(torch.nn.Module):
    def __init__(self, planes=32, width=4):
        super().__init__()
        self.squares = torch.nn.Sequential(
            torch.nn.Conv2d(planes, width, 1), torch.nn.BatchNorm2d(width), torch.nn.ReLU()
        )
        self.value = torch.nn.Linear(width, 3)
        self.policy = torch.nn.Conv2d(width, 73, 1)
        self.counts = torch.nn.Linear(width, 2)

    def forward(self, planes):
        squares = self.squares(planes)
        pooled = squares.mean((2, 3))
        return self.value(pooled), self.policy(squares).permute(0, 2, 3, 1).flatten(1), self.counts(pooled)


def occupied(pieces):
    return pieces.sum(2)


def count_men(game):
    """The mover's men and the opponent's."""
    men = np.bitwise_count(game.pieces[:-1]).sum(2)
    return {"men": np.where(game.turn[:-1, None], men, men[:, ::-1])}


def loss_with_counts(batch, outputs):
    # The labels come from the target and the last two planes from the inputs, so this ties both to the positions.
    assert torch.equal(batch["planes"][:, 32:].sum((2, 3)), batch["men"])
    assert torch.allclose((batch["policy"] * batch["mask"]).sum(1), torch.ones(1), atol=1e-4)
    return lojfer.nn.losses(batch, outputs) | {"men": (outputs[2] - batch["men"] / 16).square().mean()}


def always_won(game):
    return np.tile([1, 0, 0], (len(game.moves), 1))


def log_and_stop(metrics):
    print("this must not reach the run's JSON")
    with Path("seen.jsonl").open("a") as file:
        print(json.dumps(metrics["generation"]), file=file)
    return metrics["generation"] >= 2
