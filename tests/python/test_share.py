"""What only a static site has. The tests of Play and Look inside run on it too."""

import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, command
from playwright.sync_api import expect
from watching import Site, click, opened, searched, share, waits_for_me

import lojfer

pytestmark = pytest.mark.slow
WITHOUT_RELAXED_SIMD = "WebAssembly.validate = () => false"


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def native_bench():
    return json.loads(command("bench", "--json", "--seconds", "0.01").stdout)


@pytest.mark.parametrize("module", ["relaxed", "plain"])
def test_each_module_has_the_native_signature_and_nodes(browser, native_bench, tmp_path, module):
    with Site("default", tmp_path) as site, opened(browser, site) as page:
        if module == "plain":
            page.add_init_script(WITHOUT_RELAXED_SIMD)
            page.reload()
        page.get_by_role("button", name="Measure its speed").click()
        line = rf"{native_bench['engine_nodes']} nodes \d+ nps, signature {native_bench['signature']}"
        expect(page.locator("#bench-result")).to_have_text(re.compile(line))
        path = json.loads((site.folder / "site.json").read_text())["modules"][module]
        assert any(sent.endswith(path) for sent, _ in site.sent)


def test_a_runs_site_has_its_curve_and_checkpoints_and_works_offline(browser, run, tmp_path):
    with Site(run, tmp_path) as site, opened(browser, site) as page:
        waits_for_me(page, 0)
        expect(page.locator("#opponent-name")).to_have_text("tiny, generation 6")
        manifest = json.loads((site.folder / "site.json").read_text())
        earlier = tuple(manifest["earlier"].values())
        assert len(earlier) == 2 and not any(path.endswith(earlier) for path, _ in site.sent)

        page.get_by_role("slider", name="Strength").fill("1000")
        click(page, "e2", "e4")
        waits_for_me(page, 2)
        page.evaluate("navigator.serviceWorker.ready")
        for path in earlier:
            while not page.evaluate("async path => Boolean(await caches.match(path))", path):
                page.wait_for_timeout(50)
        site.kill()

        page.reload()
        waits_for_me(page, 2)
        page.locator("#play-view").get_by_label("Checkpoint").fill("0")
        expect(page.locator("#opponent-name")).to_have_text("tiny, generation 0 (skill 2)")
        click(page, "g1", "f3")
        waits_for_me(page, 4)
        page.get_by_role("link", name="Training").click()
        expect(page.locator("#charts")).to_contain_text("Elo above random play")
        page.locator("#replays button").first.click()
        assert searched(page)
        expect(page.locator(".problem:visible")).to_have_count(0)


def test_a_network_of_a_default_runs_size_takes_under_5_mb_before_the_first_move(browser, tmp_path):
    width = lojfer.nn.Sparse().trunk.weight.shape[1]
    keys = {"run.games": 2, "selfplay.max_plies": 4, "network.width": width, "rating.time_share": 0}
    run = lojfer.train(out=tmp_path / "run", overrides=keys, log=None)["run"]
    with Site(run, tmp_path / "host") as site, opened(browser, site) as page:
        waits_for_me(page, 0)
        page.evaluate("navigator.serviceWorker.ready")
        network = json.loads((site.folder / "site.json").read_text())["network"]
        others = sum(size for path, size in site.sent if not path.endswith(network))
        # Trained weights hardly pack, so the file counts nearly as it is.
        assert others + 0.93 * len(gzip.decompress((site.folder / network).read_bytes())) < 5e6


def test_a_site_is_replaced_whole_keeps_other_files_and_names_no_path(run, tmp_path):
    damaged = shutil.copytree(run, tmp_path / "private/a")
    (damaged / "checkpoints/000000.safetensors").write_text("damaged")
    (damaged / "ratings.json").write_text("damaged")
    out = tmp_path / "site"
    assert share("default", out).returncode == 0
    (out / "CNAME").write_text("mine")
    shared = share(f"{damaged}@4", out, "--json", "--name", "<b>")
    assert json.loads(shared.stdout)["generations"] == [1, 4]
    assert "000000.safetensors" in shared.stderr and "ratings.json" in shared.stderr
    assert share(f"{damaged}@4", tmp_path / "fresh", "--name", "<b>").returncode == 0
    assert files(out) == files(tmp_path / "fresh") | {"CNAME": b"mine"}

    for name, packed in files(out).items():
        content = gzip.decompress(packed) if name.endswith(".bin") else packed
        assert not any(bytes(path) in content for path in [tmp_path, ROOT, Path.home() / ".cargo"]), name


def test_what_cannot_be_shared_is_refused_with_the_reason(run, deep_run, tmp_path):
    for player, cause in [
        (deep_run, "it is a `resnet` network, and a browser plays only sparse ones"),
        ("material", "has no network"),
        ("uci:stockfish", "has no network"),
        (f"{run},search=puct", "drop `search`"),
        (f"{run}@99", "the nearest is 6"),
    ]:
        refused = share(player, tmp_path / "site")
        assert refused.returncode == 2 and cause in refused.stderr and not (tmp_path / "site").exists()
    (tmp_path / "index.html").write_text("mine")
    assert "it holds files" in share(run, tmp_path).stderr and files(tmp_path) == {"index.html": b"mine"}

    alone = shutil.copy(Path(lojfer.__file__).parent / "_bin/lojfer", tmp_path)
    refused = subprocess.run(
        [alone, "share", run, "--out", tmp_path / "site"], capture_output=True, text=True, check=False
    )
    assert refused.returncode == 2 and "./run share" in refused.stderr
