"""What each of the binary's requests does."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch

from .. import _names as names
from .._boards import as_boards
from .._describe import describe_given, describe_named
from .._games import Games
from .._sources import allow_imports
from ..nn._export import export_graph
from ..nn._outputs import Playable
from ..nn._sparse import Sparse
from .labels import Labeller
from .learner import Learner, Mismatch
from .module_learner import ModuleLearner
from .player import Replica, devices_of, legal_moves, unpack_planes
from .sparse_learner import SparseLearner, check_model
from .wire import Message

NAMING_KEYS = [
    ("network", "module"),
    ("network", "extra_inputs"),
    ("training", "loss"),
    ("training", "model"),
    ("replay", "value_target"),
    ("run", "starts"),
    ("run", "on_generation"),
]
# For error messages: the config key that names the code which a request runs, and the key that sizes its batch.
CODE_KEYS = {
    "label": "replay.value_target",
    "generation": "run.on_generation",
    "starts": "run.starts",
}
SIZE_KEYS = {"learn": "training.batch_size", "evaluate": "inference.batch_size"}
LARGEST_KEPT_BYTES = 31 << 20


class UserError(Exception):
    """What the binary is told. Its cause, if it has one, is the exception of the user's code."""


@contextlib.contextmanager
def blaming(key: str) -> Iterator[None]:
    """Turns an exception into a `UserError` that names the config key."""
    try:
        yield
    except UserError:
        raise
    except Mismatch as error:
        raise UserError(str(error)) from None
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        raise UserError(f"`{key}`: {type(error).__name__}: {first_line}") from error


def keep_freed_memory() -> None:
    """glibc hands freed memory back to the system until it has seen a block this large freed.

    Mapping a batch's tensors anew for each pass takes as long as a small network's arithmetic.
    """
    torch.empty(LARGEST_KEPT_BYTES, dtype=torch.uint8)


class Session:
    """The user's objects in one run."""

    def __init__(self, given: Mapping[str, Any], on_main_thread: Callable[[Callable[[], Any]], Any]) -> None:
        self.given = given
        self.on_main_thread = on_main_thread
        self.threads_before = torch.get_num_threads()
        self.config: dict[str, Any] = {}
        self.callback: Any = None
        self.starts: Any = None
        self.model_key = "network.module"
        self.labeller: Labeller
        self.learner: Learner
        self.template: Playable

    def close(self) -> None:
        torch.set_num_threads(self.threads_before)

    def function(self, section: str, key: str) -> Any:
        with blaming(f"{section}.{key}"):
            return names.function(f"{section}.{key}", self.config[section][key], self.given)

    def describe(self, key: str, name: str) -> dict[str, Any]:
        with blaming(key):
            if name.startswith((names.GIVEN, "__main__:")):
                return describe_given(key, names.resolve(key, name, self.given))
            return describe_named(name, [])

    def start(self, config: dict[str, Any]) -> dict[str, Any]:
        self.config = config
        # The caller of `lojfer.train` has an import path of its own.
        if not self.given:
            values = (config[section].get(key, "") for section, key in NAMING_KEYS)
            allow_imports([value for value in values if ":" in value], os.getcwd())
        self.callback = self.function("run", "on_generation")
        self.starts = self.function("run", "starts")
        loss = self.function("training", "loss")
        # A name without a colon is one of Rust's targets.
        target: Any = self.function("replay", "value_target") if ":" in config["replay"]["value_target"] else None
        self.labeller = Labeller(target, config["training"]["auxiliary_heads"], has_loss=loss is not None)
        network = config["network"]
        if network["architecture"] != "module":
            if loss is not None or config["training"]["model"]:
                self.start_sparse(loss)
            return {}
        model = self.build_model(network["module"])
        playable = Playable(model, network["encoder"], self.function("network", "extra_inputs"))
        playable.check()
        description = export_graph(playable)
        with blaming("training.device"):
            self.learner = ModuleLearner(playable, loss, config["training"])
        self.template = self.learner.template
        with blaming("inference.device"):
            return description | {"devices": devices_of(config["inference"]["device"])}

    def build_model(self, name: str, **offered: Any) -> Any:
        keep_freed_memory()
        with torch.random.fork_rng(devices=[]), blaming(self.model_key):
            torch.manual_seed(self.config["run"]["seed"])
            return names.build(self.model_key, name, self.given, **offered)

    def start_sparse(self, loss: Any) -> None:
        self.model_key = "training.model"
        network = self.config["network"]
        sizes = {key: value for key, value in network.items() if key != "architecture"}
        model: Sparse = self.build_model(self.config["training"]["model"] or "lojfer.nn:Sparse", **sizes)
        with blaming(self.model_key):
            check_model(model, network)
        with blaming("training.device"):
            self.learner = SparseLearner(model, loss, self.config["training"])

    def code_behind(self, request: str) -> str:
        if request == "learn":
            return f"{self.model_key} or training.loss"
        return CODE_KEYS.get(request, self.model_key)


class Connection:
    """One of the binary's threads, as the host sees it."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.replica: Replica | None = None
        self.threads = 0

    def answer(self, request: Message) -> Message:
        with blaming(self.session.code_behind(request.request)):
            try:
                reply: Message | None = getattr(self, f"on_{request.request}")(request)
            except RuntimeError as error:
                # A convolution whose workspace does not fit says only that it has no engine left.
                if not isinstance(error, torch.OutOfMemoryError) and "unable to find an engine" not in str(error):
                    raise
                key = SIZE_KEYS.get(request.request, "training.batch_size")
                raise UserError(f"the device ran out of memory; lower `{key}`") from None
        return reply or Message()

    def use_threads(self, count: int) -> None:
        if self.threads != count:
            # Torch resets a thread's count to the process's when the thread first reads it, so read it before setting.
            torch.get_num_threads()
            torch.set_num_threads(count)
            self.threads = count

    def on_describe(self, request: Message) -> Message:
        return Message({"code": [self.session.describe(key, name) for key, name in request.fields["names"]]})

    def on_start(self, request: Message) -> Message:
        return Message(self.session.start(request.fields["config"]))

    def on_label(self, request: Message) -> Message:
        return self.session.labeller.label(request)

    def on_generation(self, request: Message) -> Message:
        answer = self.session.on_main_thread(lambda: self.session.callback(request.fields["metrics"]))
        return Message({"stop": isinstance(answer, bool | np.bool_) and bool(answer)})

    def on_starts(self, request: Message) -> Message:
        shard = os.fsdecode(request.arrays["shard"].tobytes())

        def ask() -> list[str]:
            games = Games(shard, self.session.config["replay"]["td_lambda"]) if shard else None
            boards = self.session.starts(request.fields["metrics"], games)
            return (
                []
                if boards is None
                else [board.fen() for board in as_boards(boards, self.session.config["run"]["rules"])]
            )

        return Message({"fens": self.session.on_main_thread(ask) or []})

    def on_learn(self, request: Message) -> None:
        self.use_threads(self.session.config["training"]["threads"])
        self.session.learner.learn(request, self.session.labeller.columns)

    def on_losses(self, _: Message) -> Message:
        sums = self.session.learner.take_losses()
        return Message({"losses": {name: total if math.isfinite(total) else None for name, total in sums.items()}})

    def on_export(self, _: Message) -> Message:
        return Message.of_tensors(self.session.learner.export())

    def on_import(self, request: Message) -> None:
        self.session.learner.start_from(request.tensors())

    def on_state(self, _: Message) -> Message:
        return Message.of_tensors(self.session.learner.state())

    def on_restore(self, request: Message) -> None:
        self.session.learner.restore(request.tensors(), request.fields["steps"])

    def on_probe(self, request: Message) -> Message:
        """The untrained module's three chances and its legal moves' logits, in 32 bits on the CPU."""
        cpu = torch.device("cpu")
        with torch.no_grad():
            value, policy = self.session.template(unpack_planes(request, cpu))
        legal = policy[legal_moves(request, cpu)]
        return Message(arrays={"value": value.float().softmax(1).numpy(), "policy": legal.float().numpy()})

    def on_load(self, request: Message) -> None:
        self.use_threads(1)
        if self.replica is None:
            precision = self.session.config["inference"]["precision"]
            self.replica = Replica(self.session.template, request.fields["device"], precision)
        self.replica.load(request.tensors())

    def on_evaluate(self, request: Message) -> Message:
        assert self.replica is not None, "weights are loaded first"
        return self.replica.evaluate(request)
