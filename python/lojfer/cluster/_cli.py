"""`lojfer cluster`."""

import argparse
import dataclasses
import json
import signal
import sys
from typing import Any

from .. import _native
from .._arena import Terms
from ._matches import GAMES, journalled_match
from ._selfplay import train
from ._sweeps import sweep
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


def parser() -> argparse.ArgumentParser:
    about = "Run on a Ray cluster. Each argument means what it does on one machine; the result is JSON."
    root = argparse.ArgumentParser("lojfer cluster", description=about)
    commands = root.add_subparsers(dest="command", required=True)
    training = commands.add_parser("train", help="learn here, with self-play on the cluster")
    training.add_argument("config", nargs="?")
    training.add_argument("--minutes", type=float)
    training.add_argument("--fork", metavar="RUN[@GENERATION]")
    sweeping = commands.add_parser("sweep", help="train a sweep's runs on the cluster")
    sweeping.add_argument("file")
    for command in (training, sweeping):
        command.add_argument("--out", metavar="DIR")
        command.add_argument("--set", dest="overrides", type=setting, action="append", metavar="KEY=VALUE")
        command.add_argument("--trust-code", action="store_true", help="allow the Python code that a stored run names")
    playing = commands.add_parser("match", help="play a match on the cluster")
    for name in ("first", "second", "--tc", "--book", "--rules"):
        playing.add_argument(name)
    for name in ("--pgn", "--journal"):
        playing.add_argument(name, metavar="FILE")
    for name in ("--games", "--nodes", "--movetime", "--max-moves", "--seed", "--pairs-per-task"):
        playing.add_argument(name, type=int, metavar="N")
    playing.add_argument("--chess960", action="store_true")
    playing.set_defaults(games=GAMES, seed=0)
    for command in (training, sweeping, playing):
        command.add_argument("--address", help="the head node's HOST:PORT (default: the cluster of this machine)")
        command.add_argument("--gpus-per-task", type=float, metavar="SHARE")
    return root


def print_json(result: dict[str, Any]) -> None:
    # What `print` fails to write stays in its buffer, and would turn the exit code into 120.
    try:
        with open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False) as output:
            print(json.dumps(result), file=output)
    except BrokenPipeError:
        pass
    except OSError as error:
        raise RuntimeError(f"cannot write to standard output: {error.strerror}") from error


def run_match(arguments: dict[str, Any]) -> None:
    terms = Terms(**{field.name: arguments.pop(field.name, None) for field in dataclasses.fields(Terms)})
    with journalled_match(terms=terms, **arguments) as result:
        print_json({key: value for key, value in dataclasses.asdict(result).items() if key != "pgn"})


def run(words: list[str]) -> int:
    arguments = {key: value for key, value in vars(parser().parse_args(words)).items() if value is not None}
    command = arguments.pop("command")
    if command == "match":
        _native.check_outputs(arguments.get("book"), arguments.get("pgn"), arguments.get("journal"))
    connect(arguments.pop("address", None))
    # Ray's own handler would exit without waiting for the learner to save.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if command == "match":
        run_match(arguments)
        return 0
    arguments["overrides"] = dict(arguments.get("overrides", []))
    result = train(**arguments) if command == "train" else sweep(**arguments)
    print_json(result)
    return int(any(outcome["error"] for outcome in result.get("runs", [])))
