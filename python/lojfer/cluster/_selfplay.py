"""A run whose learner is here and whose games are played by Ray's workers.

The learner decides which games are played with which weights, and which shards count. This module relays between them.
"""

import contextlib
import json
import math
import queue
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Any

import ray

from .. import _native
from .._command import Log, print_progress, started
from .._player import Player
from .._training import train_arguments
from .._types import PathLike, Settings, to_json
from ._tasks import CAPACITY_POLL_SECONDS, Workers, connect, device_for, write_book

# A few tasks wait in Ray's queue, so that no worker waits for the learner's next message.
TASKS_PER_WORKER = 1.5


def play(config: dict[str, Any], book: bytes | None, weights: bytes, first: int, games: int) -> tuple[int, bytes, str]:
    keys = config["selfplay"] | config["search"] | {"rules": config["run"]["rules"]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "network").write_bytes(weights)
        player = Player(Path(folder, "network"), **config["inference"])
        if book is not None:
            keys["book"] = write_book(folder, config["run"]["book"], book)
        numbers = first, first + games
        seed = config["run"]["seed"]
        # The learner has read the book too, and has named what it skips.
        played, counts, _ = _native.selfplay(player._native, numbers, to_json(keys), seed, workers=1, td_lambda=0.0)
    return first, played.shards()[0], counts


class Coordinator:
    """Asks the learner for tasks, gives them to Ray, and sends their shards back."""

    def __init__(self, to_learner: IO[bytes], from_learner: IO[bytes], workers: Workers) -> None:
        self.to_learner = to_learner
        self.from_learner = from_learner
        self.workers = workers
        self.events: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self.running = 0
        self.config: dict[str, Any] | None = None
        self.weights: Any = None
        self.book: Any = None
        self.summary: dict[str, Any] = {}
        self.asked = 0
        """Tasks that the learner has been asked for, and has not yet given."""
        self.max_tasks = 0
        self.capacity_checked_at = -math.inf

    def listen(self) -> None:
        try:
            for line in self.from_learner:
                message = json.loads(line)
                if "weights" in message:
                    message["weights"] = self.from_learner.read(message["weights"])
                self.events.put(message)
        except ValueError:
            # The pipe was closed under it, or the learner died within a line. Its exit code tells which.
            pass
        finally:
            self.events.put(None)

    def send(self, header: dict[str, Any], content: bytes = b"") -> None:
        """Blocks while the learner is behind. If it has ended, `listen` will find that out."""
        with contextlib.suppress(BrokenPipeError):
            self.to_learner.write(json.dumps(header).encode() + b"\n" + content)
            self.to_learner.flush()

    def configure(self, config: dict[str, Any]) -> None:
        inference = config["inference"]
        inference["device"] = device_for(inference["device"], self.workers.gpus)
        self.config = config
        if config["network"]["architecture"] == "module":
            if self.workers.gpus:
                raise ValueError("on a cluster a module plays from its graph, on the CPU; give the tasks no GPU")
            inference["threads"] = 1
        if book := config["run"]["book"]:
            self.book = ray.put(Path(book).read_bytes())

    def handle(self, event: dict[str, Any]) -> None:
        if "config" in event:
            self.configure(event["config"])
        elif "weights" in event:
            self.weights = ray.put(event["weights"])
        elif "first" in event:
            result = self.workers.submit(play, self.config, self.book, self.weights, event["first"], event["games"])
            self.running += 1
            self.asked -= 1
            result.add_done_callback(lambda done: self.events.put({"done": done}))
        elif "done" in event:
            self.running -= 1
            first, shard, counts = event["done"].result()
            self.send({"shard": {"first": first, "bytes": len(shard), "counts": json.loads(counts)}}, shard)
        else:
            self.summary = event

    def ask_for_work(self) -> None:
        if time.monotonic() - self.capacity_checked_at >= CAPACITY_POLL_SECONDS:
            self.capacity_checked_at = time.monotonic()
            self.max_tasks = math.ceil(TASKS_PER_WORKER * max(1, self.workers.check_capacity()))
        wanted = self.max_tasks - self.running - self.asked
        if self.config is not None and wanted > 0:
            self.asked += wanted
            self.send({"want": wanted})

    def run(self) -> dict[str, Any]:
        threading.Thread(target=self.listen, daemon=True).start()
        while True:
            with contextlib.suppress(queue.Empty):
                event = self.events.get(timeout=CAPACITY_POLL_SECONDS)
                if event is None:
                    return self.summary
                self.handle(event)
            self.ask_for_work()


def train(
    config: PathLike | None = None,
    out: PathLike | None = None,
    *,
    minutes: float | None = None,
    overrides: Settings | None = None,
    fork: str | None = None,
    trust_code: bool = False,
    log: Log = print_progress,
    address: str | None = None,
    gpus_per_task: float = 0,
) -> dict[str, Any]:
    """As `lojfer.train`, with self-play on the cluster. Each task takes a core, and this share of a GPU."""
    connect(address)
    command = ["train", "--remote", *train_arguments(config, out, minutes, overrides, fork, trust_code)]
    with Workers(1, gpus_per_task, log) as workers, started(command, log) as pipes:
        return Coordinator(*pipes, workers).run()
