import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import lojfer

ROOT = Path(__file__).parents[2]
TINY = {
    "run.deterministic": True,
    "run.games": 1500,
    "run.generation_games": 250,
    "network.width": 32,
    "selfplay.nodes": 16,
    "replay.min_positions": 2000,
    "rating.time_share": 0.9,
    "rating.games": 12,
    "rating.nodes": 8,
}
# The browser is given no way out, so that not even its own services reach for the network.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking"]


def pytest_configure():
    # A shell's background job ignores SIGINT, and the tests of Ctrl-C would then never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the slow tests")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--all"):
        return
    for item in items:
        if item.get_closest_marker("slow") or "browser" in item.fixturenames:
            item.add_marker(pytest.mark.skip(reason="slow; `./run test --all` runs it"))


def need(tool, is_there):
    """CI installs every tool, and sets a variable so that none is skipped silently."""
    if not is_there:
        assert "LOJFER_REQUIRE_TOOLS" not in os.environ, f"{tool} is missing"
        pytest.skip(f"{tool} is missing")


def command(*words, **options):
    return subprocess.run(
        [sys.executable, "-m", "lojfer", *words], capture_output=True, text=True, check=False, **options
    )


def random_boards(count, plies, seed=0, **options):
    games = lojfer.Environment(count, seed=seed, **options)
    for _ in range(plies):
        games.step(games.sample())
    return [games.board(index) for index in range(count)]


@pytest.fixture(scope="session", autouse=True)
def state_folder(tmp_path_factory):
    """Journals and the record of trusted code stay out of the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="module")
def browser():
    need("chromium", shutil.which("chromium"))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    return Path(lojfer.train(out=tmp_path_factory.mktemp("runs") / "tiny", overrides=TINY, log=None)["run"])


@pytest.fixture(scope="session")
def deep_run(tmp_path_factory):
    keys = {"run.games": 2, "selfplay.max_plies": 6, "selfplay.nodes": 4, "rating.time_share": 0}
    return Path(
        lojfer.train("resnet-cpu", out=tmp_path_factory.mktemp("runs") / "deep", overrides=keys, log=None)["run"]
    )


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A sweep's file, with an arm whose name is markup."""
    file = tmp_path_factory.mktemp("studies") / "study.toml"
    file.write_text(
        "[run]\ngames = 60\ngeneration_games = 20\n[network]\nwidth = 32\n[replay]\nmin_positions = 1000\n"
        "[selfplay]\nnodes = 8\n[sweep]\nseeds = 2\ngames = 12\nnodes = 8\nmax_moves = 30\n"
        "[arms]\nplain = {}\n'</script><img src=x onerror=alert(1)>' = { replay.reuse = 1 }\n"
    )
    return file


@pytest.fixture(scope="session")
def swept(study):
    lojfer.sweep(study, study.with_suffix(""), log=None)
    return study.with_suffix("")
