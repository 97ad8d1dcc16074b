"""The manual's commands run, at a small size, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, command, need

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "networks/README.md", *sorted(ROOT.glob("docs/*.md"))]
# These build something, serve until they are stopped, or need a cluster. Each has tests of its own.
NOT_RUN = {"setup", "test", "python", "engine", "watch", "cluster", "doctor"}
TINY_RUN = ["run.games=4", "selfplay.max_plies=6", "selfplay.nodes=4", "rating.time_share=0"]
TINY_GAMES = ["--games=2", "--nodes=8", "--max-moves=10"]
SMALL = {
    "train": [f"--set={key}" for key in TINY_RUN],
    "sweep": [f"--set={key}" for key in [*TINY_RUN, "sweep.seeds=1", "sweep.games=2", "sweep.nodes=4"]],
    "match": TINY_GAMES,
    "tournament": TINY_GAMES,
    "balance": TINY_GAMES,
    "rate": [*TINY_GAMES, "--stockfish=none"],
    "selfplay": ["--games=2", "--nodes=4"],
    "tune": ["--games=4", "--sprt-games=2", "--nodes=8", "--max-moves=10"],
}
SIZE_FLAGS = {"--games", "--nodes", "--movetime", "--tc", "--max-moves"}
GAME = '[WhiteElo "2100"]\n[BlackElo "2100"]\n\n1. f3 e5 2. g4 Qh4# 0-1\n\n'
PUZZLE = "a,6k1/5ppp/8/1p6/8/8/8/R3K3 b - - 0 1,b5b4 a1a8,900,80,90,100,mate\n"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    calls = (shlex.split(line, comments=True)[1:] for line in lines if line.startswith(("./run ", "lojfer ")))
    return [words for words in calls if words[0] not in NOT_RUN]


def shrunken(words):
    if words[0] not in SMALL:
        return words
    kept = [word for index, word in enumerate(words) if not SIZE_FLAGS & {word, words[index - 1]}]
    small = kept + SMALL[words[0]]
    if words[0] == "train" and any("grow" in word or "pretrain" in word for word in words):
        small += ["--set=pretrain.steps=1", "--set=training.batch_size=8"]
    if "studies/forms" in words:
        small += ["--set=run.samples=16", "--set=training.batch_size=8"]
    return [word for word in small if word != "--watch"]


@pytest.fixture(scope="module")
def tiny_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("docs") / "run"
    assert command("train", f"--out={out}", *SMALL["train"], "--set=generation_games=1").returncode == 0
    return out


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_a_pages_commands_run(page, tiny_run, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in ["quick", "a", "b"]:
        shutil.copytree(tiny_run, tmp_path / "runs" / name)
    for block in blocks(page, "toml"):
        if name := re.match(r"# (\S+\.toml)\n", block):
            (tmp_path / name[1]).write_text(block)
    (tmp_path / "lichess.pgn.zst").write_text(GAME * 20)
    (tmp_path / "games.pgn").write_text(f'[White "Carlsen, Magnus"]\n{GAME}' * 20)
    (tmp_path / "puzzles.csv").write_text(PUZZLE)
    engine = tmp_path / "my-engine"
    engine.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m lojfer uci "$@"\n')
    engine.chmod(0o755)

    for words in commands(page):
        if any("/tables" in word for word in words):
            tables = ROOT.parent / "shared/data/syzygy"
            need("../shared/data", tables.is_dir())
            words = [word.replace("/tables", str(tables)) for word in words]
        if any("uci:stockfish" in word for word in words):
            stockfish = shutil.which("stockfish") or shutil.which("/usr/games/stockfish")
            need("stockfish", stockfish)
            words = [word.replace("uci:stockfish", f"uci:{stockfish}") for word in words]
        ran = command(*shrunken(words), cwd=tmp_path, stdin=subprocess.DEVNULL)
        assert ran.returncode == 0, f"{shlex.join(words)}\n{ran.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
