"""Draws the table of strength against core-minutes in docs/performance.md.

./run python python/strength_picture.py docs/performance.md docs/strength.svg
"""

import argparse
import re
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from pictures import save_svg

# A row of the table: | 20 | Stockfish 8 (3421) | 50.0% of 80 games | +0 ± 70 |
ROW = re.compile(r"^\| (\d+) \| ([^|]+) \((\d+)\) \| [^|]+ \| ([+-]?\d+) ± (\d+) \|$", re.MULTILINE)
# The points of one run are set apart by this factor, so that their intervals do not hide each other.
SPREAD = 1.06


class Match(NamedTuple):
    core_minutes: int
    opponent: str
    rating: int
    lead: int
    error: int


def read_matches(page: Path) -> list[Match]:
    rows = ROW.findall(page.read_text().replace("\N{MINUS SIGN}", "-"))
    return [
        Match(int(minutes), name, int(rating), int(lead), int(error)) for minutes, name, rating, lead, error in rows
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()

    matches = read_matches(arguments.page)
    if not matches:
        parser.error(f"{arguments.page} has no table of strength against core-minutes")
    opponents = sorted({(match.rating, match.opponent) for match in matches})
    colours = {name: f"C{index}" for index, (_, name) in enumerate(opponents)}
    budgets = sorted({match.core_minutes for match in matches})

    figure = Figure(figsize=(7.5, 4.4), layout="constrained")
    axes = figure.subplots()
    for rating, name in opponents:
        axes.axhline(rating, color=colours[name], linewidth=0.8, linestyle=":")
        axes.text(1.01, rating, name, color=colours[name], va="center", transform=axes.get_yaxis_transform())
    for budget in budgets:
        own = [match for match in matches if match.core_minutes == budget]
        for index, match in enumerate(own):
            x = budget * SPREAD ** (index - (len(own) - 1) / 2)
            axes.errorbar(x, match.rating + match.lead, match.error, fmt="o", color=colours[match.opponent])
    axes.set_xscale("log")
    axes.set_xticks(budgets, [str(budget) for budget in budgets])
    axes.minorticks_off()
    axes.set_xlabel("Core-minutes of training from random weights")
    axes.set_ylabel("The opponent's list rating plus Lojfer's lead")
    axes.set_title("Matches at 50 ms a move, with 95% intervals, each in its opponent's colour", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    save_svg(figure, arguments.picture)


if __name__ == "__main__":
    main()
