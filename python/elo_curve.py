"""Draws a run's Elo curve as the README's picture.

./run python python/elo_curve.py runs/quick docs/elo-curve.svg
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

from lojfer import frames
from pictures import save_svg


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()

    ratings = frames.ratings(arguments.run)
    minutes = ratings["seconds"] / 60
    elo = ratings["elo"]
    error = ratings["elo_error"]

    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(minutes, elo, marker="o", markersize=3)
    axes.fill_between(minutes, elo - error, elo + error, alpha=0.2, linewidth=0)
    axes.set_xlabel("Minutes of training from random weights")
    axes.set_ylabel("Elo above random play")
    axes.set_title("The run's own rating games, with 95% intervals", fontsize=10)
    axes.set_xlim(left=0)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    save_svg(figure, arguments.picture)


if __name__ == "__main__":
    main()
