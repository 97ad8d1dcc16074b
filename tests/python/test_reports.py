import contextlib
import csv
import json
import shutil

from conftest import command

import lojfer
from lojfer import frames


@contextlib.contextmanager
def opened(browser, folder, tmp_path):
    """The report, copied away from its folder. It must ask for nothing else, and raise no error."""
    copy = tmp_path / "alone.html"
    page = browser.new_page(offline=True)
    events = []
    shutil.copy(folder / "report.html", copy)
    page.on("request", lambda request: events.append(request.url))
    page.on("pageerror", lambda error: events.append(error))
    page.on("console", lambda message: events.append(message.text))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.goto(copy.as_uri())
    yield page
    assert events == [copy.as_uri()]
    page.close()


def titles(page):
    return " | ".join(page.locator("figcaption").all_inner_texts())


def test_a_run_keeps_a_report_with_charts_and_a_board(browser, run, tmp_path):
    with opened(browser, run, tmp_path) as page:
        wanted = [
            "against time",
            "against evaluations",
            "Value",
            "Policy",
            "Games a second",
            "How games end",
            "first move",
        ]
        assert all(title in titles(page) for title in wanted) and "finished" in page.inner_text("header")
        assert "network.width\t32\t256" in page.inner_text("body")
        page.locator(".chart svg").first.hover()
        assert page.inner_text("#tip").startswith("Elo: ")

        board = lojfer.read_pgn(run / "games/000006.pgn")[0].board
        page.get_by_label("End").click()
        assert page.get_attribute("#board", "aria-label") == board.fen()
        page.keyboard.press("ArrowLeft")
        board.pop()
        assert page.get_attribute("#board", "aria-label") == board.fen()
        assert page.locator("#board > g > use").count() == len(board.piece_map())


def test_a_sweeps_report_keeps_names_as_text_and_gives_csv(browser, swept, tmp_path):
    names = frames.sweep(swept).arm.tolist()
    with opened(browser, swept, tmp_path) as page:
        assert "Elo against plain" in titles(page) and "replay.reuse" in page.inner_text("body")
        assert names[1] in page.inner_text("table") and page.locator("img").count() == 0
        with page.expect_download() as download:
            page.locator("[data-name=arms]").click()
        assert [row["arm"] for row in csv.DictReader(download.value.path().read_text().splitlines())] == names


def test_a_comparison_has_a_report(browser, tmp_path):
    plan = "player = 'material'\ngames = 8\nnodes = [8, 32]\nmovetime = [1]\nmax_moves = 10\n[variants]\na = {}\nb = { search = 'gumbel' }"
    (tmp_path / "plan.toml").write_text(plan)
    assert command("compare", "plan.toml", "--out", "out", cwd=tmp_path).returncode == 0
    assert command("report", "out", cwd=tmp_path).returncode == 0 and len(frames.comparison(tmp_path / "out")) == 6
    with opened(browser, tmp_path / "out", tmp_path) as page:
        assert "Elo against time" in titles(page) and "gumbel" in page.inner_text("body")
        assert page.locator("#moves span").count() > 0


def test_a_long_runs_report_stays_small(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "long")
    row = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
    rows = (row | {"generation": generation, "seconds": 15 * generation} for generation in range(1, 20_000))
    (copy / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert command("report", copy).returncode == 0
    assert "83 h 19" in (copy / "report.html").read_text() and (copy / "report.html").stat().st_size < 1_000_000
