"""Draws the table of strength against core-minutes in docs/performance.md.

./run python python/strength_picture.py docs/performance.md docs/strength.svg
"""

import argparse
import re
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pictures import save_svg

Row = dict[str, str]

BUDGET = "Core-minutes"
OPPONENT = re.compile(r"(.+) \((\d+)\)")  # Stockfish 8 (3421)
LEAD = re.compile(r"([+-]?\d+) ± (\d+)")


def read_table(page: Path) -> list[Row]:
    text = page.read_text().replace("\N{MINUS SIGN}", "-")
    table = re.search(rf"^\| {BUDGET} \|.*\n(\|.*\n)+", text, re.MULTILINE)
    if not table:
        return []
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table[0].splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def draw_errors(axes: Axes, rows: list[Row]) -> None:
    for column, label, colour in [("Error", "Today", "black"), ("0.1's error", "Lojfer 0.1", "darkgrey")]:
        measured = [row for row in rows if row[column]]
        budgets = [int(row[BUDGET]) for row in measured]
        axes.plot(budgets, [float(row[column]) for row in measured], marker="o", color=colour, label=label)
    axes.legend(frameon=False)
    axes.set_title("The value's error; lower is better", fontsize=10)
    axes.set_ylabel("Thousandths of the expected score")


def draw_matches(axes: Axes, rows: list[Row]) -> None:
    colours: dict[str, str] = {}
    for row in rows:
        opponent, lead = OPPONENT.fullmatch(row["Opponent"]), LEAD.fullmatch(row["Elo ahead"])
        if not opponent or not lead:
            continue
        name, rating = opponent[1], int(opponent[2])
        if name not in colours:
            colours[name] = f"C{len(colours)}"
            axes.axhline(rating, color=colours[name], linewidth=0.8, linestyle=":")
            axes.text(1.01, rating, name, color=colours[name], va="center", transform=axes.get_yaxis_transform())
        axes.errorbar(int(row[BUDGET]), rating + int(lead[1]), int(lead[2]), fmt="o", color=colours[name])
    axes.set_title("Matches at 50 ms a move, with 95% intervals", fontsize=10)
    axes.set_ylabel("The opponent's rating plus the lead")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()

    rows = read_table(arguments.page)
    if not rows:
        parser.error(f"{arguments.page} has no table of strength against core-minutes")
    budgets = sorted({int(row[BUDGET]) for row in rows})

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, draw in zip(figure.subplots(ncols=2, sharex=True), [draw_errors, draw_matches], strict=True):
        draw(axes, rows)
        axes.set_xscale("log")
        axes.set_xticks(budgets, [str(budget) for budget in budgets])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Core-minutes of training from random weights", fontsize=10)
    save_svg(figure, arguments.picture)


if __name__ == "__main__":
    main()
