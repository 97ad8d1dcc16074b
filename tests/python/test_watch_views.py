import json
import re
import shutil
import signal
import subprocess
import sys

import pytest
from conftest import TINY
from playwright.sync_api import expect
from watching import Server, click, opened

import lojfer
from lojfer import frames

MARKUP = "<img src=x onerror=alert(1)>"
ENDLESS = TINY | {"run.games": 1_000_000, "run.generation_games": 100, "run.keep_mb": 300}


def flags(keys):
    return [f"--set={key}={json.dumps(value)}" for key, value in keys.items()]


def figure(page, meaning):
    return page.locator("#figures div").filter(has=page.get_by_text(meaning, exact=True)).locator("dt")


def test_a_run_is_watched_from_its_start_and_after_a_kill(browser, tmp_path):
    with (
        Server("train", "--watch", "--out", tmp_path / "a", *flags(ENDLESS)) as server,
        opened(browser, server) as page,
    ):
        expect(page.locator("#state")).to_have_text("training")
        expect(page.locator("#time-left")).to_have_text(re.compile(r"\d:\d\d left"))
        expect(figure(page, "generations")).not_to_have_text(figure(page, "generations").inner_text())
        expect(figure(page, "limits the run")).to_be_visible()
        expect(figure(page, "Elo above random play")).to_contain_text("±")
        board = page.locator("#replays .board").first
        expect(board).not_to_have_attribute("data-fen", board.get_attribute("data-fen"))
        page.get_by_role("link", name="Play", exact=True).click()
        expect(page.locator("#opponent-name")).to_contain_text("a, generation")
        expect(page.locator("#opponent-name")).not_to_have_text(page.inner_text("#opponent-name"))
        page.get_by_role("link", name="Live").click()
        server.kill()
        expect(page.locator("#state")).to_have_text("not known")
        with Server("watch", tmp_path / "a", port=server.port):
            expect(page.locator("#state")).to_have_text("stopped")
            expect(figure(page, "generations")).to_have_text(str(len(frames.metrics(tmp_path / "a"))))


def test_a_finished_run_has_its_charts_and_an_opening_tree_for_each_generation(browser, run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    (copy / "shards/000002.shard").unlink()
    rows = [json.loads(line) for line in (copy / "metrics.jsonl").read_text().splitlines()]
    with Server("watch", copy) as server, opened(browser, server) as page:
        expect(page.locator("#state")).to_have_text("finished")
        for title in ["Elo above random play", "How games end", "Value loss", "Policy loss", "Games a second"]:
            expect(page.locator("#charts")).to_contain_text(title)
        page.locator("#charts svg").first.hover()
        expect(page.locator("#tip")).to_contain_text("±")

        for generation in [2, 5]:
            first_moves = rows[generation - 1]["first_moves"]
            page.get_by_label("Generation of the opening tree").fill(str(generation))
            games = sum(first_moves.values())
            expect(page.locator("#opening-label")).to_have_text(f"Generation {generation}: {games} games")
            commonest = page.locator("#opening-tree button").first
            san = commonest.get_attribute("title").split(":")[0].removeprefix("1. ")
            assert first_moves[san] == max(first_moves.values())
        commonest.click()
        expect(page.locator("#inspect-moves")).to_have_text(f"1. {san}")
        expect(page.locator(".search output").first).to_contain_text("Generation 5")


def test_a_sweeps_arms_overlay_and_their_names_stay_text(browser, swept):
    names = frames.sweep(swept).arm.tolist()
    with Server("watch", swept) as server, opened(browser, server) as page:
        legend = page.locator("#overlay-charts .legend").last.locator("li")
        expect(legend).to_have_count(2)
        assert sorted(legend.all_text_contents()) == sorted(names)
        expect(page.locator("#run-menu option")).to_have_count(4)
        expect(page.locator("#run-menu")).to_contain_text("plain, seed 2")
        expect(page.locator("#sweeps")).to_contain_text(json.loads((swept / "results.json").read_text())["verdict"])
        assert " ± " in page.locator("#sweeps .chart").get_attribute("data-tips")

        colour = legend.last.locator("i").get_attribute("style")
        page.locator("#groups input").first.uncheck()
        expect(legend).to_have_count(1)
        expect(legend.locator("i")).to_have_attribute("style", colour)

        page.get_by_label("Run", exact=True).select_option(label="plain, seed 2")
        page.reload()
        expect(page.locator("#run-menu option:checked")).to_have_text("plain, seed 2")


def test_a_sweep_under_way_says_which_run_trains_and_claims_no_verdict(browser, tmp_path):
    (tmp_path / "study.toml").write_text("[sweep]\nseeds = 2\n[grid]\nreplay.td_lambda = [0.7, 0.9]\n")
    words = ["sweep", tmp_path / "study.toml", "--out", tmp_path / "out", *flags(ENDLESS)]
    sweep = subprocess.Popen([sys.executable, "-m", "lojfer", *words])
    try:
        with Server("watch", tmp_path) as server, opened(browser, server) as page:
            expect(page.locator("#sweeps .state")).to_have_text("running")
            expect(page.locator("#sweeps")).to_contain_text(re.compile("Training now: .*base, seed 1"))
            expect(page.locator("#sweeps")).to_contain_text("no verdict")
            expect(page.locator("#state")).to_have_text("training")
            sweep.send_signal(signal.SIGINT)
            expect(page.locator("#sweeps .state")).to_have_text("stopped")
    finally:
        sweep.terminate()
        sweep.wait()


def test_a_run_that_ends_with_its_server_is_not_left_training(browser, tmp_path):
    with (
        Server("train", "--watch", "--out", tmp_path / "a", *flags(ENDLESS)) as server,
        opened(browser, server) as page,
    ):
        expect(page.locator("#state")).to_have_text("training")
        server.process.send_signal(signal.SIGINT)
        expect(page.locator("#offline")).to_be_visible()
        expect(page.locator("#state")).to_have_text(re.compile("stopped|not known"))


def test_a_run_without_a_step_is_untrained_and_one_that_replaces_it_is_shown_anew(browser, run, tmp_path):
    keys = TINY | {"run.games": 20, "replay.min_positions": 100_000, "rating.time_share": 0}
    lojfer.train(out=tmp_path / "runs/a", overrides=keys, log=None)
    with Server("watch", tmp_path / "runs") as server, opened(browser, server) as page:
        expect(page.locator("#state")).to_have_text("untrained")
        expect(figure(page, "generation")).to_have_text("1")
        page.locator("#openings").scroll_into_view_if_needed()
        expect(page.locator("#opening-label")).to_contain_text("Generation 1:")
        page.get_by_role("link", name="Play", exact=True).click()
        expect(page.locator("#opponent-picker")).to_contain_text("Generation 1, before training")

        page.get_by_role("link", name="Live").click()
        (tmp_path / "runs/a").rename(tmp_path / "old")
        shutil.copytree(run, tmp_path / "new").rename(tmp_path / "runs/a")
        expect(page.locator("#state")).to_have_text("finished")
        page.locator("#openings").scroll_into_view_if_needed()
        expect(page.locator("#opening-label")).to_contain_text("Generation 6:")


@pytest.fixture
def two_runs(run, tmp_path):
    for name in "ab":
        shutil.copytree(run, tmp_path / name)
    return tmp_path


def test_offline_no_run_has_anothers_figures_and_all_comes_back(browser, two_runs):
    with Server("watch", two_runs) as first, opened(browser, first) as page:
        expect(figure(page, "generations")).to_have_text("6")
        assert " ± " in page.locator("#overlay-charts .chart").first.get_attribute("data-tips")
        first.kill()
        page.get_by_label("Run", exact=True).select_option("b")
        expect(page.locator("#figures")).to_be_empty()
        with Server("watch", two_runs, port=first.port):
            expect(figure(page, "generations")).to_have_text("6")
            page.locator("#openings").scroll_into_view_if_needed()
            expect(page.locator("#opening-tree button").first).to_be_visible()
            expect(page.locator(".problem:visible")).to_have_count(0)


def test_on_a_phone_a_caption_opens_its_own_network_and_a_tap_reads_a_chart(browser, two_runs):
    phone = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
    with Server("watch", two_runs) as server, opened(browser, server, **phone) as page:
        page.get_by_label("Run", exact=True).select_option("b")
        page.locator("#charts svg").first.tap()
        expect(page.locator("#tip")).to_be_in_viewport(ratio=0.99)
        page.locator("#opening-generation").scroll_into_view_if_needed()
        expect(page.locator("#opening-tree small").first).to_be_visible()

        caption = page.locator("#replays button").first
        generation = re.search(r"generation (\d+)", caption.inner_text())[1]
        caption.tap()
        expect(page.locator(".search").first.get_by_label("Network")).to_have_value("b")
        expect(page.locator(".search output").first).to_contain_text(re.compile(rf"Generation {generation}\b"))


def test_a_slow_link_does_not_lengthen_a_sections_rest(browser, run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    rows = (copy / "metrics.jsonl").read_text().splitlines(keepends=True)
    with Server("watch", copy) as server, opened(browser, server, "play") as page:
        page.clock.set_fixed_time(1000)

        def delay(route):
            page.clock.set_fixed_time(2000)
            route.fulfill(json=route.fetch().json() | {"cost_ms": 0})

        # The page's clock moves during the first request, and never again.
        page.route("**/api/progress", delay)
        page.get_by_role("link", name="Live").click()
        expect(figure(page, "generations")).to_have_text("6")
        (copy / "metrics.jsonl").write_text("".join(rows[:5]))
        expect(figure(page, "generations")).to_have_text("5")


def test_damaged_files_are_named_and_the_rest_is_shown(browser, run, tmp_path):
    with Server("watch", tmp_path) as server, opened(browser, server) as page:
        expect(page.locator("#no-runs")).to_be_visible()
        copy = shutil.copytree(run, tmp_path.with_name(MARKUP))
        for name in ["metrics.jsonl", "ratings.json", "shards/000006.shard", "checkpoints/000006.safetensors"]:
            (copy / name).write_bytes((copy / name).read_bytes()[:-20])
        (copy / "games/000006.pgn").write_text(f'[White "{MARKUP}"]\n\n1. e4 e5 *\n')
        (copy / "shards/000005.shard").write_text("damaged")
        copy.rename(tmp_path / MARKUP)

        expect(page.locator("#run-problems")).to_contain_text("metrics.jsonl:6: the line is cut short")
        expect(page.locator("#run-problems")).to_contain_text("ratings.json")
        page.locator("#openings").scroll_into_view_if_needed()
        expect(page.locator("#opening-problems")).to_contain_text("000005.shard")
        expect(figure(page, "generations")).to_have_text("5")
        expect(page.locator("#replays button")).to_have_text(MARKUP)

        page.get_by_role("link", name="Play", exact=True).click()
        page.locator("#play-view").get_by_label("Network").select_option(MARKUP)
        expect(page.locator("#opponent-name")).to_contain_text(MARKUP)
        click(page, "e2", "e4")
        expect(page.locator("#play-problems")).to_contain_text(f"{MARKUP}@6")
        page.locator("#play-view").get_by_label("Checkpoint").fill("5")
        expect(page.locator("#play-moves > *")).to_have_count(2)
