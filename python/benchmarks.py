"""Speeds on one core, beside python-chess and, if they are installed, pgx and mctx.

`./run python python/benchmarks.py [GAMES.pgn]`
"""

import importlib.util
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import chess
import chess.pgn
import numpy as np

import lojfer

SECONDS = 3
GAMES = 1024
SEARCHES = 128
SIMULATIONS = 32
# The file is imported this many times over, so that starting up counts for little.
IMPORTS = 20

Work = Callable[[], int]


def rate(work: Work) -> float:
    """What `work` counts a second, after a call that warms it up."""
    work()
    began = time.perf_counter()
    count = 0
    while time.perf_counter() - began < SECONDS:
        count += work()
    return count / (time.perf_counter() - began)


def our_games() -> Work:
    games = lojfer.Environment(GAMES)
    return lambda: len(games.step(games.sample())[0])


def python_chess_game() -> int:
    board = chess.Board()
    while not board.is_game_over():
        board.push(random.choice(list(board.legal_moves)))
    return board.ply()


def our_search() -> Work:
    player = lojfer.Player(lambda planes: (np.zeros(len(planes)), None), search="gumbel", batch_size=SEARCHES)
    boards = [lojfer.Board()] * SEARCHES
    return lambda: sum(result.nodes for result in player.search_many(boards, SIMULATIONS))


def pgx_peers() -> tuple[Work, Work]:
    import jax
    import mctx
    import pgx

    game = pgx.make("chess")
    key = jax.random.key(0)
    zeros = jax.numpy.zeros(SEARCHES)
    step = jax.vmap(game.step)

    def start(count: int) -> Any:
        return jax.vmap(game.init)(jax.random.split(key, count))

    def logits(state: Any) -> Any:
        return jax.numpy.where(state.legal_action_mask, 0.0, -1e9)

    def play(state: Any) -> Any:
        # The first legal move, which spares pgx the cost of drawing one. Keeping the old planes spares it those too.
        return step(state, state.legal_action_mask.argmax(1)).replace(observation=state.observation)

    def expand(_: Any, __: Any, action: Any, state: Any) -> Any:
        state = step(state, action)
        output = mctx.RecurrentFnOutput(reward=zeros, discount=zeros - 1, prior_logits=logits(state), value=zeros)
        return output, state

    def search(state: Any) -> Any:
        root = mctx.RootFnOutput(prior_logits=logits(state), value=zeros, embedding=state)
        return mctx.gumbel_muzero_policy(None, key, root, expand, SIMULATIONS, ~state.legal_action_mask).action

    def timed(function: Any, state: Any, count: int) -> Work:
        compiled = jax.jit(function)

        def work() -> int:
            jax.block_until_ready(compiled(state))
            return count

        return work

    return timed(play, start(GAMES), GAMES), timed(search, start(SEARCHES), SEARCHES * SIMULATIONS)


def import_seconds(path: str) -> tuple[float, float]:
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "lojfer", "import", *[path] * IMPORTS, "--out", folder], check=True)
    middle = time.perf_counter()
    with open(path, encoding="utf-8", errors="replace") as file:
        while chess.pgn.read_game(file):
            pass
    return (middle - began) / IMPORTS, time.perf_counter() - middle


def main() -> None:
    if sys.platform == "linux":
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if len(sys.argv) > 1:
        ours, theirs = import_seconds(sys.argv[1])
        print(f"import: {ours:.2f} s, python-chess {theirs:.1f} s; {theirs / ours:.0f} times as fast")
        return
    contests: list[tuple[str, Work, str, Work]] = [("plies", our_games(), "python-chess", python_chess_game)]
    if importlib.util.find_spec("pgx") and importlib.util.find_spec("mctx"):
        games, search = pgx_peers()
        contests += [("plies", our_games(), "pgx", games), ("simulations", our_search(), "pgx with mctx", search)]
    for unit, work, peer, peers_work in contests:
        ours = rate(work)
        theirs = rate(peers_work)
        print(f"{ours:,.0f} {unit} a second, {peer} {theirs:,.0f}; {ours / theirs:.0f} times as fast")


if __name__ == "__main__":
    main()
