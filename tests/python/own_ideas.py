"""A researcher's code for the sparse network, as configs name it."""

import numpy as np
import torch

import lojfer.nn


def isolated(us, them):
    files = us.pawns.fill(0, 1).fill(0, -1)
    return us.pawns & ~(files.shift(-1, 0) | files.shift(1, 0))


def crowd(us, them, most):
    return [(us.attacks & them.king.king_attacks()).count(most), 0xFF & ~us.pieces << 1]


def labels(game):
    men = np.bitwise_count(game.pieces).sum((1, 2))[:-1]
    return {"men": men / 32, "mover": game.turn[:-1].astype(int)}


def blend(game, a):
    return a * game.value + (1 - a) * game.search_value


def make_blend(a):
    return lambda game: blend(game, a)


def kings_and_a_rook(metrics, games, fen="8/8/8/4k3/8/8/8/KR6 w - - 0 1"):
    return [fen]


class WithMen(lojfer.nn.Sparse):
    def __init__(self, **sizes):
        super().__init__(**sizes)
        self.men = torch.nn.Linear(self.description["width"], 1)

    def outputs(self, activations, moves):
        return *super().outputs(activations, moves), self.men(activations)[:, 0]


def loss_with_men(batch, outputs, weight=1.0):
    return lojfer.nn.losses(batch, outputs) | {"men": weight * (outputs[2] - batch["men"]).square().mean()}
