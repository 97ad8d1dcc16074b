"""A server of the live page, and a browser's page of it."""

import contextlib
import http.client
import json
import subprocess
import sys
from urllib.parse import urlsplit

from playwright.sync_api import expect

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


@contextlib.contextmanager
def opened(browser, server, view="", **options):
    """The page must ask only its own server, raise no error, and run no script that a file smuggles in."""
    context = browser.new_context(**{"viewport": {"width": 1300, "height": 1000}} | options)
    page = context.new_page()
    page.set_default_timeout(PATIENCE_MS)
    faults = []
    page.on("request", lambda request: server.address in request.url or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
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
    page.get_by_label("FEN or PGN").fill(text)
    page.get_by_role("button", name="Load").click()


def shows(page, view, fen):
    expect(page.locator(f"#{view}-board .board")).to_have_attribute("data-fen", fen)
