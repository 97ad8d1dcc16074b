"""Look inside, on the served page and on a static site."""

import io
import re

import chess
import chess.pgn
import pytest
from playwright.sync_api import expect
from watching import Server, centre, click, load, opened, searched, second_tab, served, shows, waits_for_me

import lojfer

MARKUP = "<img src=x onerror=alert(1)>"
GAME = '[White "Ada"]\n[Black "Bo"]\n[Result "1-0"]\n\n1. e4 {king} e5 (1... c5 2. Nf3 (2. c3) d6) 2. Nf3 Nc6 1-0\n\n'


@pytest.fixture(scope="module", params=["server", "site"])
def server(request, browser, run, tmp_path_factory):
    with served(request.param, run, tmp_path_factory.mktemp("host")) as server:
        yield server


@pytest.fixture
def page(browser, server):
    with opened(browser, server, "inspect", permissions=["clipboard-read", "clipboard-write"]) as page:
        page.get_by_label("Nodes").select_option("100")
        yield page


def after(*moves):
    board = chess.Board()
    for move in moves:
        board.push_san(move)
    return board.fen()


def copied(page, kind):
    page.get_by_role("button", name=f"Copy {kind}").click()
    expect(page.locator("#copy-note")).to_have_text(f"The {kind} is copied.")
    return page.evaluate("navigator.clipboard.readText()")


def movetext(page):
    game = chess.pgn.read_game(io.StringIO(copied(page, "PGN")))
    assert game.errors == []
    return game.accept(chess.pgn.StringExporter(headers=False, columns=None))


def test_two_searches_are_shown_side_by_side_through_a_pasted_game(browser, server, run):
    with opened(browser, server, "inspect") as page:
        page.get_by_label("Nodes").select_option("10000")
        page.get_by_label("Compare two").check()
        second = page.locator(".search.second")
        expect(second.get_by_label("Search")).to_have_value("puct")
        second.get_by_label("Search").select_option("alphabeta")
        load(page, f'\ufeff[White "{MARKUP}"]\r\n[Black "B"]\r\n\r\n1. f3 {{oops}} e5 (1... d5) 2. g4?? Qh4# 0-1')
        expect(page.locator("#inspect-title")).to_contain_text(f"{MARKUP} against B")
        expect(page.locator("#inspect-title")).to_contain_text("Black wins: checkmate")

        page.keyboard.press("ArrowLeft")
        shows(page, "inspect", "rnbqkbnr/pppp1ppp/8/4p3/6P1/5P2/PPPPP2P/RNBQKBNR b KQkq - 0 2")
        for index in range(2):
            rows = searched(page, index)
            assert (rows[0][0], rows[0][3], len(rows)) == ("Qh4#", "+M1", 30)
            expect(page.locator(".chances").nth(index)).to_have_text("White 0% · draw 0% · Black 100%")
        assert page.locator(".arrow.second").count() > 0 and page.locator(".arrow:not(.second)").count() > 0

        page.get_by_label("Start", exact=True).click()
        shows(page, "inspect", chess.STARTING_FEN)
        rows = searched(page, 0)
        assert sum(int(row[2].replace(",", "")) for row in rows) == 10_000
        assert rows[0][0] == chess.Board().san(
            chess.Move.from_uci(str(lojfer.Player(run).search(lojfer.Board(), 10_000).move))
        )
        assert sum(row[3] != "–" for row in searched(page, 1)) == 4
        line = second.locator("td.line").first
        assert line.bounding_box()["width"] > 0.8 * second.locator("table").bounding_box()["width"]

        for text, cause in [("1. e4 e4", "illegal"), ("8/8/8/8/8/8/8/8 w - -", "king")]:
            load(page, text)
            expect(page.locator("#inspect-problems")).to_contain_text(cause)
        expect(page.locator("#inspect-title")).to_contain_text("against B")


def test_a_side_line_joins_the_games_variations_and_outlives_a_reload(page):
    load(page, GAME)
    page.get_by_role("button", name="1. e4").click()
    shows(page, "inspect", after("e4"))
    click(page, "e7", "e6")
    shows(page, "inspect", after("e4", "e6"))
    page.get_by_label("Turn the board").click()
    page.get_by_label("FEN or PGN").fill("a draft")

    page.reload()
    shows(page, "inspect", after("e4", "e6"))
    expect(page.locator("#inspect-title")).to_contain_text("Ada against Bo, 1-0")
    expect(page.get_by_label("FEN or PGN")).to_have_value("a draft")
    expect(page.get_by_label("Nodes")).to_have_value("100")
    assert centre(page, "a8")[1] > centre(page, "a1")[1]
    assert copied(page, "FEN") == after("e4", "e6")
    lines = "1. e4 { king } 1... e5 ( 1... c5 2. Nf3 ( 2. c3 ) 2... d6 ) ( 1... e6 ) 2. Nf3 Nc6 1-0"
    assert movetext(page) == lines
    for key, moves in [("Home", []), ("End", ["e4", "e6"])]:
        page.keyboard.press(key)
        shows(page, "inspect", after(*moves))


def test_a_copied_game_keeps_its_annotations(page):
    load(page, "1. e4! $14 e5?! (1... c5 $1) *")
    expect(page.get_by_role("button", name="e5?!")).to_be_visible()
    assert movetext(page) == "1. e4 $1 $14 e5 $6 ( 1... c5 $1 ) *"


def test_two_tabs_and_another_text_lose_no_line(page):
    load(page, "1. d4 d5")
    shows(page, "inspect", after("d4", "d5"))
    tab = second_tab(page, page.url)
    for own, squares, move in [(tab, ["c2", "c4"], "c4"), (page, ["g1", "f3"], "Nf3")]:
        shows(own, "inspect", after("d4", "d5"))
        click(own, *squares)
        shows(own, "inspect", after("d4", "d5", move))
    tab.close()
    load(page, "FEN: 4k3/8/8/8/8/8/8/4K2R w K - bm Rh8+;")
    shows(page, "inspect", "4k3/8/8/8/8/8/8/4K2R w K - 0 1")
    page.get_by_label("Study").select_option(label="1. d4 d5")
    shows(page, "inspect", after("d4", "d5"))
    assert movetext(page) == "1. d4 d5 2. c4 ( 2. Nf3 ) *"

    page.get_by_role("button", name="Delete").click()
    shows(page, "inspect", chess.STARTING_FEN)
    expect(page.get_by_label("Study")).not_to_contain_text("d4")


def test_a_link_opens_its_position_in_another_browser(browser, server, page):
    load(page, '[Variant "Three-check"]\n[FEN "4k3/8/8/8/8/8/8/4K2R w K - 2+3 0 1"]\n\n1. O-O Kd8')
    expect(page.locator("#inspect-title")).to_contain_text("White 2, Black 3")
    assert copied(page, "link") == page.url
    with opened(browser, server, page.url.split("#")[1]) as other:
        shows(other, "inspect", copied(page, "FEN"))
        other.goto(f"{server.address}#inspect?moves=e2e5")
        expect(other.locator("#inspect-problems")).to_contain_text("illegal")


def test_each_game_of_a_pgn_can_be_chosen_although_the_first_is_bad(page):
    load(page, '[White "Bad"]\n\n1. e5 *\n\n' + GAME * 40 + '[White "Last"]\n\n1. c4 *')
    games = page.get_by_label("Game of the text")
    expect(games.locator("option:checked")).to_have_text("2 of 42: Ada against Bo, 1-0")
    games.select_option(index=0)
    expect(page.locator("#inspect-problems")).to_contain_text("number 1 of 42: `e5` is illegal")
    games.select_option(label="42 of 42: Last")
    shows(page, "inspect", after("c4"))
    page.reload()
    expect(games.locator("option:checked")).to_have_text("42 of 42: Last")


def test_a_running_search_takes_a_slow_click_and_outlasts_a_turn_of_the_board(page):
    shows(page, "inspect", chess.STARTING_FEN)
    page.locator(".search").first.get_by_label("Search").select_option("uct")
    page.get_by_label("Nodes").select_option("10000000")
    work = page.locator(".work").first
    expect(work).to_contain_text("…")
    row = page.locator(".search tbody tr").first.element_handle()
    page.get_by_label("Turn the board").click()
    assert row.evaluate("row => row.isConnected")

    page.locator(".search tbody tr").nth(3).hover()
    page.mouse.down()
    move = page.locator(".search tbody tr:hover button").inner_text()
    expect(work).not_to_have_text(work.inner_text())
    page.mouse.up()
    shows(page, "inspect", after(move))


def test_the_arrow_keys_step_after_a_slider_or_the_board_was_used(page):
    load(page, "1. e4 e5 2. Nf3")
    shows(page, "inspect", after("e4", "e5", "Nf3"))
    slider = page.locator(".search").first.get_by_label("Checkpoint")
    slider.click(position={"x": 2, "y": 5})
    page.keyboard.press("ArrowLeft")
    shows(page, "inspect", after("e4", "e5"))
    slider.focus()
    click(page, "a5")
    page.keyboard.press("ArrowRight")
    shows(page, "inspect", after("e4", "e5", "Nf3"))
    expect(slider).to_have_value("0")


def test_a_tap_on_a_move_leaves_a_phones_page_where_it_is(browser, server):
    phone = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
    with opened(browser, server, "inspect", **phone) as page:
        page.get_by_label("Nodes").select_option("100")
        load(page, GAME)
        shows(page, "inspect", after("e4", "e5", "Nf3", "Nc6"))
        expect(page.get_by_label("FEN or PGN")).to_be_in_viewport()
        page.evaluate("scrollTo(0, 200)")
        page.get_by_role("button", name="2. Nf3").last.tap()
        shows(page, "inspect", after("e4", "e5", "Nf3"))
        searched(page)
        assert page.evaluate("scrollY") == 200


def test_a_deep_run_is_played_and_searched_by_the_server(browser, deep_run):
    with Server("watch", deep_run) as server, opened(browser, server, "play") as page:
        waits_for_me(page, 0)
        click(page, "e2", "e4")
        waits_for_me(page, 2)
        page.get_by_role("button", name="Look inside").click()
        page.get_by_label("Nodes").select_option("100")
        expect(page.locator(".work").first).to_have_text(re.compile(r"^100 nodes.* s$"))
        load(page, "e4 " * 100_000)
        expect(page.locator("#inspect-problems")).to_contain_text("too long")
