"""Writes expected.json: what mctx's Gumbel search does on fixed chess trees with fixed noise.

pip install mctx chess && python make_expected.py
"""

import json
import zlib
from functools import partial
from importlib.metadata import version
from pathlib import Path

import chess
import jax.experimental
import mctx
import numpy as np

ACTIONS = 80
ILLEGAL = -1e9
MIDDLEGAME = "r1bq1rk1/pp2bppp/2n1pn2/3p4/2PP4/2N2N2/PP2BPPP/R2QKB1R b KQ - 0 9"
# FEN, simulations, candidates, whether scores are rescaled, c_scale on scores from 0 to 1.
CASES = [
    (chess.STARTING_FEN, 32, 8, False, 0.5),
    (chess.STARTING_FEN, 200, 16, True, 0.1),
    (chess.STARTING_FEN, 13, 5, True, 0.1),
    (MIDDLEGAME, 50, 16, True, 0.1),
    (MIDDLEGAME, 150, 4, False, 0.1),
    (MIDDLEGAME, 7, 16, False, 1.0),
]


def hash_to_unit(text):
    """A number from 0 to 1. agreement.rs works out the same."""
    return zlib.crc32(text.encode()) * 2654435761 % 2**32 / 2**32


def moves_of(board):
    return sorted(board.legal_moves, key=chess.Move.uci)


def evaluate(board):
    assert not board.is_game_over() and not board.is_repetition(2), "mctx knows no rules"
    name = " ".join(board.fen().split()[:2])
    logits = np.full((1, ACTIONS), ILLEGAL, np.float32)
    logits[0, : board.legal_moves.count()] = [4 * hash_to_unit(f"{name} {move.uci()}") for move in moves_of(board)]
    return logits, np.float32([2 * (0.3 + 0.4 * hash_to_unit(name)) - 1])


def search(seed, fen, simulations, candidates, rescale, c_scale):
    boards = [chess.Board(fen)]

    def play(parent, action):
        board = boards[int(parent[0])].copy()
        board.push(moves_of(board)[int(action[0])])
        boards.append(board)
        return *evaluate(board), np.int32([len(boards) - 1])

    def step(_params, _key, action, parent):
        shapes = (logits, value, np.int32([0]))
        child_logits, child_value, child = jax.experimental.io_callback(play, shapes, parent, action)
        return mctx.RecurrentFnOutput(
            reward=np.float32([0]), discount=np.float32([-1]), prior_logits=child_logits, value=child_value
        ), child

    logits, value = evaluate(boards[0])
    # mctx's values run from -1 to 1, so unless they are rescaled they count twice as much as scores.
    scale = c_scale if rescale else c_scale / 2
    result = mctx.gumbel_muzero_policy(
        None,
        jax.random.PRNGKey(seed),
        mctx.RootFnOutput(prior_logits=logits, value=value, embedding=np.int32([0])),
        step,
        simulations,
        invalid_actions=logits == ILLEGAL,
        qtransform=partial(mctx.qtransform_completed_by_mix_value, value_scale=scale, rescale_values=rescale),
        max_num_considered_actions=candidates,
    )
    moves = [move.uci() for move in moves_of(boards[0])]
    tree = result.search_tree
    return {
        "fen": fen,
        "simulations": simulations,
        "keys": {"candidates": candidates, "rescale_scores": rescale, "c_scale": c_scale},
        "best": moves[int(result.action[0])],
        "moves": moves,
        "noise": [round(float(noise), 6) for noise in tree.extra_data.root_gumbel[0, : len(moves)]],
        "visits": tree.children_visits[0, 0, : len(moves)].tolist(),
        "policy": [round(float(share), 6) for share in result.action_weights[0, : len(moves)]],
    }


cases = ",\n".join(json.dumps(search(seed, *case)) for seed, case in enumerate(CASES))
Path(__file__).with_name("expected.json").write_text(f'{{"mctx": "{version("mctx")}", "cases": [\n{cases}\n]}}\n')
