import json
import shutil

import psutil
import pytest
from conftest import command
from watching import Server

START = {"start": None, "moves": []}


@pytest.fixture(scope="module")
def server(run, tmp_path_factory):
    """A folder with a run whose files, and another run, are links to outside it."""
    folder = tmp_path_factory.mktemp("watched")
    inside = shutil.copytree(run, folder / "inside")
    for name in ["games/000006.pgn", "checkpoints/000001.safetensors", "metrics.jsonl"]:
        (inside / name).unlink()
        (inside / name).symlink_to(run / name)
    (folder / "linked").symlink_to(run)
    with Server("watch", folder) as server:
        yield server


def test_it_listens_on_loopback_and_answers_only_its_own_page(server):
    connections = psutil.Process(server.process.pid).net_connections()
    assert [own.laddr.ip for own in connections if own.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    own = f"localhost:{server.port}"
    for headers, status in [
        ({"Host": own, "Origin": f"http://{own}"}, 200),
        ({"Host": f"elsewhere.invalid:{server.port}"}, 403),
        ({"Host": "127.0.0.1.elsewhere.invalid"}, 403),
        ({"Origin": "http://elsewhere.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert server.send("POST", "/api/runs", "{}", headers).status == status
        assert server.send("GET", "/", None, headers).status == status
    assert server.send("POST", "/api/runs", "{}", {"Content-Type": "text/plain"}).status == 415


def test_no_request_reaches_a_file_outside_or_names_a_command(server, run):
    for path in ["/inside/config.toml", "/../config.toml", "/%2e%2e/config.toml"]:
        assert server.send("GET", path).status == 404
    _, listing = server.ask("runs")
    assert [entry["name"] for entry in listing["runs"]] == ["inside"] and "linked" in listing["problems"][0]
    for name in [str(run), "linked", "inside/../linked", "uci:true", "inside,search=uct"]:
        assert server.ask("progress", run=name)[0] == 404
        assert server.ask("reply", game=START, network={"run": name, "generation": 0})[0] == 404
    _, progress = server.ask("progress", run="inside")
    assert (progress["games"], progress["figures"], len(progress["problems"])) == ([], [], 2)
    assert server.ask("overlay", groups=["inside"])[1]["charts"] == ""
    assert server.ask("reply", game=START, network={"run": "inside", "generation": 1})[0] == 403


def test_bad_and_oversized_requests_are_refused_with_their_cause(server):
    mated = {"start": None, "moves": ["f2f3", "e7e5", "g2g4", "d8h4"]}
    for name, request, cause in [
        ("game", {"start": None, "moves": ["e2e5"]}, "illegal"),
        ("game", {"start": None, "moves": ["g1f3", "g8f6", "f3g1", "f6g8"] * 501}, "2000 plies"),
        ("reply", {"game": mated}, "no legal move"),
        ("reply", {"game": START, "elo": 100}, "from 800 to 2800"),
        ("reply", {"game": START, "clock": "soon"}, "not a time control"),
        ("reply", {"game": START, "player": "random"}, "unknown field `player`"),
        ("reply", {"game": START, "network": {"run": "inside", "generation": 99}}, "no checkpoint"),
        ("analyse", {"game": START, "search": "puct", "nodes": 10**9}, "from 1 to 10000000"),
        ("analyse", {"game": START, "search": "puct,threads=99", "nodes": 1}, "no search"),
    ]:
        status, text = server.ask(name, **request)
        assert status == 400 and cause in text
    assert server.ask("read", text="e4 " * 100_000)[0] == 413


def test_every_search_reports_every_move_and_a_long_one_reports_while_it_runs(server):
    for search in server.ask("runs")[1]["searches"]:
        _, report = server.ask("analyse", game=START, search=search, nodes=100)
        assert report["is_done"] and len(report["lines"]) == 20 and report["lines"][0]["score"], search
    # No machine plays out ten million games at random before the first report is due.
    response = server.send("POST", "/api/analyse", json.dumps({"game": START, "search": "uct", "nodes": 10**7}))
    assert json.loads(response.readline())["is_done"] is False
    response.close()


def test_a_busy_port_or_a_missing_folder_is_bad_input(server, tmp_path):
    for words, cause in [
        (["watch", "--port", str(server.port)], f"port {server.port} is in use"),
        (["train", "--watch", "--port", str(server.port)], "is in use"),
        (["watch", "nowhere"], "nowhere: it is no folder"),
    ]:
        ran = command(*words, cwd=tmp_path)
        assert ran.returncode == 2 and cause in ran.stderr and ran.stdout == ""
    assert list(tmp_path.iterdir()) == []


def test_a_watched_run_ends_by_itself_in_a_script_and_keeps_its_json(tmp_path):
    ran = command("train", "--watch", "--port", "0", "--set", "run.games=20", "--json", cwd=tmp_path)
    assert json.loads(ran.stdout)["finished"] and ran.stderr.startswith("http://127.0.0.1:")
