"""`lojfer cluster`."""

import argparse
import dataclasses
import json
import signal
from typing import Any

from . import match, sweep, train
from ._tasks import connect


def setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as SECTION.KEY=VALUE")
    for read in (json.loads, int, float):
        try:
            return key, read(value)
        except ValueError:
            continue
    return key, value


def appendable(path: str) -> str:
    """Checked before the games, which would otherwise be lost."""
    try:
        with open(path, "a", encoding="utf-8"):
            return path
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{path}: {error.strerror}") from error


def parser() -> argparse.ArgumentParser:
    about = "Run on a Ray cluster. Each argument means what it does on one machine; the result is JSON."
    whole = argparse.ArgumentParser("lojfer cluster", description=about)
    commands = whole.add_subparsers(dest="command", required=True)
    training = commands.add_parser("train", help="learn here, with self-play on the cluster")
    training.add_argument("config", nargs="?")
    training.add_argument("--minutes", type=float)
    training.add_argument("--fork", metavar="RUN[@GENERATION]")
    sweeping = commands.add_parser("sweep", help="train a sweep's runs on the cluster")
    sweeping.add_argument("file")
    for command in (training, sweeping):
        command.add_argument("--out", metavar="DIR")
        command.add_argument("--set", dest="overrides", type=setting, action="append", metavar="KEY=VALUE")
    playing = commands.add_parser("match", help="play a match on the cluster")
    for name in ("first", "second", "--tc", "--book"):
        playing.add_argument(name)
    playing.add_argument("--pgn", type=appendable, metavar="FILE")
    for name in ("--games", "--nodes", "--movetime", "--max-moves", "--seed", "--pairs-per-task"):
        playing.add_argument(name, type=int, metavar="N")
    playing.add_argument("--chess960", action="store_true")
    for command in (training, sweeping, playing):
        command.add_argument("--address", help="the head node's HOST:PORT (default: the cluster of this machine)")
        command.add_argument("--gpus-per-task", type=float, metavar="SHARE")
    return whole


def run(words: list[str]) -> int:
    arguments = {key: value for key, value in vars(parser().parse_args(words)).items() if value is not None}
    command, pgn = arguments.pop("command"), arguments.pop("pgn", None)
    connect(arguments.pop("address", None))
    # Ray's own handler would exit without waiting for the learner to save.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if command == "match":
        result = dataclasses.asdict(match(**arguments))
        games = result.pop("pgn")
        if pgn is not None:
            with open(pgn, "a", encoding="utf-8") as file:
                file.write(games)
    else:
        arguments["overrides"] = dict(arguments.get("overrides", []))
        result = train(**arguments) if command == "train" else sweep(**arguments)
    print(json.dumps(result))
    return int(any(own["error"] for own in result.get("runs", [])))
