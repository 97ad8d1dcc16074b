import json
import re
import signal

import chess
import pytest
from playwright.sync_api import expect
from watching import (
    Server,
    centre,
    click,
    opened,
    play_from,
    saved,
    second_tab,
    served,
    shows,
    type_move,
    waits_for_me,
    weaken,
)


@pytest.fixture(scope="module", params=["server", "site"])
def server(request, browser, tmp_path_factory):
    with served(request.param, "default", tmp_path_factory.mktemp("host")) as server:
        yield server


@pytest.fixture
def page(browser, server):
    with opened(browser, server) as page:
        weaken(page)
        yield page


def test_moves_are_clicked_dragged_keyed_and_typed_and_a_reload_keeps_the_game(page):
    # The opponent has only its king, so each of these moves stays legal.
    play_from(page, "7k/8/8/8/8/8/PPPPPPPP/RN2K1N1 w - - 0 1")
    click(page, "e2")
    expect(page.locator("#play-board .target")).to_have_count(2)
    click(page, "e5")
    expect(page.locator("#play-board .target")).to_have_count(0)
    click(page, "a2", "a3")
    waits_for_me(page, 2)

    page.mouse.move(*centre(page, "b1"))
    page.mouse.down()
    page.mouse.move(*centre(page, "c3"), steps=3)
    page.mouse.up()
    waits_for_me(page, 4)

    page.locator("#play-board [role=application]").focus()
    for key in ["ArrowLeft", "Enter", "ArrowUp", "Enter"]:
        page.keyboard.press(key)
    waits_for_me(page, 6)

    type_move(page, "nf4")
    expect(page.locator("#play-problems")).to_have_text("`nf4` is illegal here")
    type_move(page, "nh3")
    waits_for_me(page, 8)

    page.reload()
    waits_for_me(page, 8)
    game = saved(page)
    assert [move.uci() for move in game.mainline_moves()][::2] == ["a2a3", "b1c3", "d2d3", "g1h3"]
    assert game.headers["Black"].endswith("(Elo 800)") and game.headers["Result"] == "*"
    shows(page, "play", game.end().board().fen())
    page.get_by_role("button", name="Take back").click()
    waits_for_me(page, 6)
    page.get_by_role("button", name="Resign").click()
    assert saved(page).headers["Result"] == "0-1"


def test_a_phone_plays_by_touch_promotes_and_fits_its_width_in_the_dark(browser, server):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True, "color_scheme": "dark"}
    with opened(browser, server, **phone) as page:
        play_from(page, "6k1/1P3ppp/8/8/8/8/8/4K3 w - - 0 1")
        for square in ["b7", "b8"]:
            page.touchscreen.tap(*centre(page, square))
        page.get_by_label("rook").tap()
        expect(page.locator("#play-status")).to_have_text("You win: checkmate")
        expect(page.locator("#play-moves")).to_have_text("1. b8=R#")
        expect(page.locator("body")).to_have_css("background-color", "rgb(19, 22, 28)")
        for view in page.locator("#tabs a:visible").all_text_contents():
            page.get_by_role("link", name=view, exact=True).tap()
            expect(page.get_by_role("link", name=view, exact=True)).to_have_attribute("aria-current", "true")
            assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_ambiguous_text_is_asked_about(page):
    play_from(page, "7k/8/8/8/8/8/P7/1N2KN2 w - - 0 1")
    type_move(page, "nd2")
    page.get_by_role("button", name="Nfd2").click()
    expect(page.locator("#play-moves")).to_contain_text("1. Nfd2")


def test_black_and_chess960_with_castling_onto_the_rook(page):
    page.get_by_label("Your colour").select_option("black")
    page.get_by_label("Chess960").check()
    page.evaluate("Math.random = () => 0")
    page.get_by_role("button", name="New game").click()
    waits_for_me(page, 1)
    assert centre(page, "a8")[1] > centre(page, "a1")[1]
    game = saved(page)
    assert (game.headers["Variant"], game.headers["Black"], game.board().chess960_pos()) == ("Chess960", "Human", 0)

    play_from(page, "k7/p7/8/8/8/8/P7/5KR1 w K - 0 1")
    click(page, "f1", "g1")
    expect(page.locator("#play-moves")).to_contain_text("1. O-O")


def test_a_draw_is_declined_by_the_side_that_is_winning_and_accepted_by_the_other(page):
    for fen, answer in [("rr5k/8/8/8/8/8/6PP/6NK w - - 0 1", "declined"), ("7k/8/8/8/8/8/6PP/RR4NK w - - 0 1", "Draw")]:
        play_from(page, fen)
        click(page, "h2", "h3")
        waits_for_me(page, 2)
        page.get_by_role("button", name="Offer a draw").click()
        expect(page.locator("#play-status")).to_contain_text(answer)
    assert saved(page).headers["Result"] == "1/2-1/2"


@pytest.mark.parametrize(("black", "result"), [("k7/p7", "You lose: time"), ("k7/8", "Draw: time")])
def test_a_clock_gains_its_increment_outlives_a_reload_and_falls(browser, server, black, result):
    with opened(browser, server) as page:
        page.clock.install(time=0)
        page.reload()
        weaken(page)
        page.clock.pause_at(86_400)
        page.get_by_label("Clock").select_option("180+2")
        play_from(page, f"{black}/8/8/8/8/7P/7K w - - 0 1")
        click(page, "h2", "h3")
        waits_for_me(page, 2)
        page.clock.fast_forward(30_000)
        expect(page.locator("#own-clock")).to_have_text("2:32")
        page.reload()
        expect(page.locator("#own-clock")).to_have_text("2:32")
        page.clock.fast_forward(153_000)
        expect(page.locator("#play-status")).to_contain_text(result)


def test_a_game_waits_for_a_server_that_has_gone(browser):
    with Server("watch") as first, opened(browser, first) as page:
        weaken(page)
        click(page, "e2", "e4")
        waits_for_me(page, 2)
        first.kill()
        expect(page.locator("#offline")).to_be_visible()
        expect(page.locator("#play-status")).to_contain_text("paused")
        with Server("watch", port=first.port):
            expect(page.locator("#offline")).to_be_hidden()
            waits_for_me(page, 2)
            click(page, "g1", "f3")
            waits_for_me(page, 4)


def test_the_slider_goes_from_the_untrained_network_to_the_newest(browser, run):
    with Server("watch", run) as server, opened(browser, server, "play") as page:
        expect(page.locator("#opponent-name")).to_have_text("tiny, generation 6")
        page.locator("#play-view").get_by_label("Checkpoint").fill("0")
        expect(page.locator("#opponent-picker")).to_contain_text("Generation 0, before training")
        with page.expect_request(re.compile("reply")) as request:
            click(page, "e2", "e4")
        assert request.value.post_data_json["network"] == {"run": "tiny", "generation": 0}
        waits_for_me(page, 2)
        page.locator("#play-view").get_by_label("Network").select_option(label="The built-in network")
        expect(page.locator("#opponent-name")).to_have_text("The built-in network")


def test_a_game_waits_for_a_suspended_server_and_is_not_won_on_time(browser):
    with Server("watch") as server, opened(browser, server) as page:
        page.clock.install()
        weaken(page)
        page.get_by_label("Clock").select_option("60+0")
        page.get_by_role("button", name="New game").click()
        expect(page.locator("#own-clock")).to_have_text("1:00")
        page.route(
            "**/api/reply", lambda route: (server.process.send_signal(signal.SIGSTOP), route.fallback()), times=1
        )
        click(page, "e2", "e4")
        expect(page.locator("#play-status")).to_have_text("Your opponent is thinking")
        page.clock.fast_forward(70_000)
        expect(page.locator("#offline")).to_be_visible()
        expect(page.locator("#play-status")).to_have_text("The game is paused until the server answers")
        expect(page.locator("#opponent-clock")).to_have_text("1:00")
        server.process.send_signal(signal.SIGCONT)
        waits_for_me(page, 2)


@pytest.mark.parametrize("lost", ["game", "reply"])
def test_a_move_outlives_a_restart_that_the_poll_never_saw(browser, lost):
    with Server("watch") as server, opened(browser, server) as page:
        weaken(page)
        page.route(f"**/api/{lost}", lambda route: route.abort(), times=1)
        click(page, "e2", "e4")
        waits_for_me(page, 2)


def test_a_second_tab_never_saves_its_old_copy_and_can_go_on(page, server):
    click(page, "e2", "e4")
    waits_for_me(page, 2)
    idle = second_tab(page, f"{server.address}#inspect")
    expect(idle.locator("#inspect-title")).to_have_text("White to move")
    tab = second_tab(page, f"{server.address}#play")
    waits_for_me(tab, 2)
    expect(page.locator("#play-status")).to_contain_text("another tab")
    click(page, "g1", "f3")
    waits_for_me(page, 4)
    expect(tab.locator("#play-moves > *")).to_have_count(4)
    expect(tab.locator("#play-status")).to_contain_text("another tab")
    tab.close()
    idle.close()
    page.reload()
    waits_for_me(page, 4)


def test_no_button_loses_a_game_and_a_reload_keeps_the_next_games_terms(page):
    click(page, "d2", "d4")
    waits_for_me(page, 2)
    page.get_by_label("Your colour").select_option("black")
    page.get_by_label("Clock").select_option("600+5")
    page.get_by_role("button", name="New game").click()
    waits_for_me(page, 1)
    click(page, "g8", "f6")
    waits_for_me(page, 3)
    play_from(page, "7k/8/8/8/8/8/P7/K7 w - - 0 1")
    page.reload()
    waits_for_me(page, 0)
    expect(page.get_by_label("Your colour")).to_have_value("black")
    expect(page.get_by_label("Clock")).to_have_value("600+5")

    games = page.get_by_label("Earlier games")
    expect(games.locator("option")).to_have_count(3)
    games.select_option(index=2)
    waits_for_me(page, 2)
    page.get_by_role("button", name="Take back").click()
    waits_for_me(page, 0)
    click(page, "e2", "e4")
    waits_for_me(page, 2)
    page.get_by_role("button", name="Look inside").click()
    expect(page.locator("#inspect-moves")).to_contain_text(re.compile(r"^1\. e4\(1\. d4"))

    page.get_by_role("link", name="Play", exact=True).click()
    page.get_by_role("button", name="Delete them").click()
    expect(games).to_be_hidden()


def test_a_finished_game_names_those_who_played_it(page):
    strength = page.get_by_role("slider", name="Strength")
    click(page, "g1", "f3")
    waits_for_me(page, 2)
    strength.fill("900")
    click(page, "b1", "c3")
    waits_for_me(page, 4)
    page.get_by_role("button", name="Resign").click()
    strength.fill("2000")
    names = "The built-in network (Elo 800), then The built-in network (Elo 900)"
    expect(page.locator("#opponent-name")).to_have_text(names)
    page.reload()
    expect(strength).to_have_value("2000")
    expect(page.locator("#play-status")).to_have_text("You lose: resignation")
    assert saved(page).headers["Black"] == f"Lojfer: {names}"


def test_the_move_list_and_the_keys_look_back(page):
    click(page, "e2", "e4")
    waits_for_me(page, 2)
    present = page.locator("#play-board .board").get_attribute("data-fen")
    page.get_by_role("button", name="1. e4").click()
    shows(page, "play", "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1")
    for key, fen in [("Home", chess.STARTING_FEN), ("End", present)]:
        page.keyboard.press(key)
        shows(page, "play", fen)


@pytest.mark.parametrize("size", [(390, 720), (360, 560), (844, 390), (667, 320), (1366, 650)], ids=str)
def test_the_board_both_clocks_and_the_last_move_are_in_view_together(browser, server, size):
    with opened(browser, server, viewport={"width": size[0], "height": size[1]}) as page:
        weaken(page)
        page.get_by_label("Your colour").select_option("black")
        page.get_by_label("Clock").select_option("1800+20")
        page.get_by_role("button", name="New game").click()
        waits_for_me(page, 1)
        for part in ["#play-board .board", "#own-clock", "#opponent-clock", "#play-moves .now"]:
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        assert page.locator("#play-board .board").bounding_box()["width"] > 0.75 * min(size)
        page.get_by_role("button", name="Look inside").click()
        for part in ["#inspect-board .board", "#inspect-moves .now"]:
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") == size[0]


def test_the_game_is_found_however_its_folder_is_typed_and_from_the_first_release(browser, run):
    game = {"start": None, "moves": ["e2e4", "e7e5"], "person": "white", "timeControl": "-", "date": "2026.12.01"}
    game |= {"times": [{"white": 0, "black": 0}] * 3, "ending": None, "acceptsDraw": False}
    network = {"run": "tiny", "generation": 2}
    old = {"version": 1, "game": game, "left": game["times"][0], "network": network, "followsNewest": False, "elo": 800}
    with Server("watch", run) as first, opened(browser, first) as page:
        page.evaluate("([key, text]) => localStorage.setItem(key, text)", [f"game in {run}", json.dumps(old)])
        page.get_by_role("link", name="Play", exact=True).click()
        waits_for_me(page, 2)
        expect(page.locator("#opponent-name")).to_have_text("tiny, generation 2 (skill 0)")
        click(page, "g1", "f3")
        waits_for_me(page, 4)
        first.kill()
        with Server("watch", f"{run}/../tiny/", port=first.port):
            page.reload()
            waits_for_me(page, 4)
            assert saved(page).headers["Date"] == "2026.12.01"
