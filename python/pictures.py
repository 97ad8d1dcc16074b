"""What the scripts that draw the docs' pictures share."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure


def save_svg(figure: Figure, path: Path) -> None:
    """Keeps text as text, and writes the same bytes for the same figure, so that a diff shows only real changes."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "lojfer"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
