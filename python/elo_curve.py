"""Rates a run's checkpoints against each other and draws the README's picture.

./run python python/elo_curve.py runs/quick docs/elo-curve.svg
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from lojfer import frames

POINTS = 9
NODES = 1000
GAMES_A_PAIRING = 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()

    rows = frames.metrics(arguments.run)
    # Most is learned early, so the points lie closer there.
    rows = rows.iloc[np.unique(np.geomspace(1, len(rows), POINTS).round().astype(int)) - 1]
    names = [f"{arguments.run}@{generation},search=alphabeta" for generation in rows["generation"]]
    terms = ["--nodes", str(NODES), "--games", str(GAMES_A_PAIRING), "--max-moves", "150", "--json"]
    command = [sys.executable, "-m", "lojfer", "tournament", *names, *terms]
    played = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["players"]
    by_name = {player["name"]: player for player in played}
    elo, error = (np.array([by_name[name][field] for name in names]) for field in ("elo", "elo_error"))

    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.errorbar(rows["seconds"] / 60, elo - elo[0], error, marker="o", markersize=4, capsize=3)
    axes.set_xlabel("Minutes of training from random weights")
    axes.set_ylabel(f"Elo above the network of {rows['seconds'].iloc[0]:.0f} seconds")
    axes.set_title(f"{played[0]['games']} games each at {NODES:,} nodes, with 95% intervals", fontsize=10)
    axes.set_xlim(left=0)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "lojfer"}):
        figure.savefig(arguments.picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
