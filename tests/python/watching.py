"""A server of the live page, a host of a shared site, and a browser's page of either."""

import contextlib
import http.client
import http.server
import io
import json
import re
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import chess.pgn
from conftest import command, need
from playwright.sync_api import expect

import lojfer

# Only a hang should fail, however slow the machine.
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


class Server:
    def __init__(self, *words, port=0):
        command = [sys.executable, "-m", "lojfer", *map(str, words), "--port", str(port)]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        self.port = urlsplit(self.address).port

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def send(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request(method, path, body, {"Content-Type": "application/json"} | (headers or {}))
        return connection.getresponse()

    def ask(self, name, **request):
        response = self.send("POST", f"/api/{name}", json.dumps(request))
        text = response.read().decode()
        return response.status, json.loads(text.splitlines()[-1]) if response.status == 200 else text


def share(player, out, *words):
    need(
        "the engine for browsers",
        (Path(lojfer.__file__).parent / "_bin/lojfer").resolve().with_suffix(".wasm").exists(),
    )
    return command("share", str(player), "--out", str(out), *words)


class Site:
    """A plain static host, which has the site under a sub-path and counts what it sends."""

    def __init__(self, player, folder):
        self.folder = folder / "friends/my engine"
        shared = share(player, self.folder)
        assert shared.returncode == 0, shared.stderr
        self.sent = sent = []

        class Handler(http.server.SimpleHTTPRequestHandler):
            def copyfile(self, source, output):
                content = source.read()
                sent.append((self.path, len(content)))
                with contextlib.suppress(ConnectionError):
                    output.write(content)

            def log_message(self, *_):
                pass

        self.host = http.server.ThreadingHTTPServer(("127.0.0.1", 0), lambda *own: Handler(*own, directory=folder))
        self.address = f"http://127.0.0.1:{self.host.server_port}/friends/my%20engine/"
        threading.Thread(target=self.host.serve_forever, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.host.shutdown()
        self.host.server_close()


def served(way, player, folder):
    """The page of a run or of the built-in network, from `lojfer watch` or as a static site."""
    if way == "site":
        return Site(player, folder)
    return Server("watch") if player == "default" else Server("watch", player)


@contextlib.contextmanager
def opened(browser, server, view="", **options):
    """The page must ask only its own server, raise no error, and run no script that a file smuggles in."""
    context = browser.new_context(**{"viewport": {"width": 1300, "height": 1000}} | options)
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    faults = []
    own = (server.address, "blob:http://127.0.0.1:")
    context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    context.on("weberror", lambda error: faults.append(error.error))
    page.on("dialog", lambda dialog: (dialog.type == "confirm" or faults.append(dialog.message), dialog.accept()))
    page.goto(f"{server.address}#{view}")
    yield page
    assert faults == [] and page.locator("img").count() == 0
    context.close()


def centre(page, square):
    cell = page.locator(f"[role=application]:visible [data-square={square}]")
    cell.scroll_into_view_if_needed()
    box = cell.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def click(page, *squares):
    for square in squares:
        page.mouse.click(*centre(page, square))


def load(page, text):
    page.get_by_role("link", name="Look inside").click()
    expect(page.locator("#inspect-title")).not_to_be_empty()
    page.get_by_label("FEN or PGN").fill(text)
    page.get_by_role("button", name="Load").click()


def shows(page, view, fen):
    expect(page.locator(f"#{view}-board .board")).to_have_attribute("data-fen", fen)


def weaken(page):
    waits_for_me(page, 0)
    page.get_by_role("slider", name="Strength").fill("800")
    expect(page.locator("#opponent-name")).to_contain_text("(Elo 800)")


def waits_for_me(page, plies):
    expect(page.locator("#play-moves > *")).to_have_count(plies)
    expect(page.locator("#play-status")).to_contain_text("Your move")


def play_from(page, fen):
    load(page, fen)
    shows(page, "inspect", fen)
    page.get_by_role("button", name="Play from here").click()
    expect(page.locator("#play-view")).to_be_visible()
    shows(page, "play", fen)


def type_move(page, text):
    page.get_by_label("Type a move").fill(text)
    page.keyboard.press("Enter")


def saved(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save PGN").click()
    game = chess.pgn.read_game(io.StringIO(download.value.path().read_text()))
    assert game.errors == []
    return game


def second_tab(page, address):
    tab = page.context.new_page()
    tab.goto(address)
    return tab


def searched(page, index=0):
    """The rows of a finished search."""
    panel = page.locator(".search").nth(index)
    expect(panel.locator(".work")).to_have_text(re.compile(r" s$"))
    return panel.locator("tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")
