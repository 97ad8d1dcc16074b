"""A shared site's speed in Chromium beside the native engine's, and its size on the wire.

./run share runs/quick --out site
./run python python/browser_benchmarks.py site runs/quick
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import Browser, expect, sync_playwright

LOJFER = [sys.executable, "-m", "lojfer"]
SPEED = re.compile(r"(\d+) nodes (\d+) nps")
PATIENCE_MS = 120_000
# The page then takes the module of browsers that have no relaxed SIMD.
WITHOUT_RELAXED_SIMD = "WebAssembly.validate = () => false"


class Host(SimpleHTTPRequestHandler):
    """It packs nothing, and counts what it sends."""

    sent = 0

    def send_header(self, keyword: str, value: str) -> None:
        if keyword == "Content-Length":
            Host.sent += int(value)
        super().send_header(keyword, value)

    def log_message(self, *_: Any, **__: Any) -> None:
        pass


def native_line(network: str) -> str:
    command = [*LOJFER, "uci", "--net", network]
    return subprocess.run(command, input="bench\n", stdout=subprocess.PIPE, text=True, check=True).stdout


def browser_line(browser: Browser, address: str, script: str) -> tuple[str, int]:
    """The line of a new visitor's bench, and the bytes that were sent before it."""
    with browser.new_context() as context:
        Host.sent = 0
        page = context.new_page()
        page.add_init_script(script)
        page.goto(address, wait_until="networkidle")
        expect(page.locator("#play-status")).to_have_text("Your move", timeout=PATIENCE_MS)
        page.evaluate("navigator.serviceWorker.ready")
        sent = Host.sent
        page.get_by_role("button", name="Measure its speed").click()
        expect(page.locator("#bench-result")).to_have_text(SPEED, timeout=PATIENCE_MS)
        return page.inner_text("#bench-result"), sent


def speed(line: str) -> int:
    print(line.strip(), file=sys.stderr)
    return int(SPEED.findall(line)[0][1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("site")
    parser.add_argument("player", help="what the site was made of")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    host = ThreadingHTTPServer(("127.0.0.1", 0), partial(Host, directory=arguments.site))
    threading.Thread(target=host.serve_forever, daemon=True).start()
    scripts = {"relaxed SIMD": "", "plain SIMD": WITHOUT_RELAXED_SIMD}
    speeds: dict[str, list[int]] = {name: [] for name in ["native", *scripts]}
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        # With the site's 16-bit weights, both search the same nodes.
        network = f"{folder}/half.safetensors"
        export = [*LOJFER, "export", arguments.player, "--half", "--out", network]
        subprocess.run(export, stdout=subprocess.DEVNULL, check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(arguments.rounds):
            speeds["native"].append(speed(native_line(network)))
            for name, script in scripts.items():
                line, sent = browser_line(browser, f"http://127.0.0.1:{host.server_port}/", script)
                speeds[name].append(speed(line))

    for name, own in speeds.items():
        median = statistics.median(own)
        print(f"{name}: {median:,.0f} evaluations a second, {median / statistics.median(speeds['native']):.0%}")
    print(f"{sent / 1e6:.2f} MB before the first move")


if __name__ == "__main__":
    main()
