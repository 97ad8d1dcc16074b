"""Training runs and sweeps, by way of the `lojfer` binary."""

import json
from typing import Any

from ._command import Log, config_arguments, print_progress, started
from ._types import PathLike, Settings


def run_json(arguments: list[str], log: Log) -> dict[str, Any]:
    output = b""
    try:
        with started(arguments, log) as (_, results):
            output = results.read()
    except RuntimeError:
        # A sweep with failed runs still has results, which name them.
        if not output:
            raise
    return dict(json.loads(output))


def train_arguments(
    config: PathLike | None, out: PathLike | None, minutes: float | None, overrides: Settings | None, fork: str | None
) -> list[str]:
    flags = [f"--{name}={value}" for name, value in [("minutes", minutes), ("fork", fork)] if value is not None]
    return [*flags, *config_arguments(config, out, overrides)]


def train(
    config: PathLike | None = None,
    out: PathLike | None = None,
    *,
    minutes: float | None = None,
    overrides: Settings | None = None,
    fork: str | None = None,
    log: Log = print_progress,
) -> dict[str, Any]:
    """Trains or resumes a run as `lojfer train` does, and returns its `run`, `network` and last `metrics`.

    `overrides` are keys such as `{"selfplay.nodes": 64}`. `log` is given each line of progress, on another thread.
    Ctrl-C saves the run before it raises KeyboardInterrupt.
    """
    return run_json(["train", *train_arguments(config, out, minutes, overrides, fork)], log)


def sweep(
    file: PathLike, out: PathLike | None = None, *, overrides: Settings | None = None, log: Log = print_progress
) -> dict[str, Any]:
    """Runs or resumes a sweep as `lojfer sweep` does, and returns its `results.json`. A failed run has an `error`."""
    return run_json(["sweep", *config_arguments(file, out, overrides)], log)
