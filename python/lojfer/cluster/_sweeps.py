"""A sweep whose runs are tasks. Each comes back whole, as an archive."""

import contextlib
import io
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import ray

from .. import _training
from .._command import Log, config_arguments, print_progress
from .._types import PathLike, Settings
from ._tasks import cancelling, connect, submit


def train(config: str, cores: int) -> bytes | None:
    """The run's directory, or None if it failed."""
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(RuntimeError, ValueError):
        Path(folder, "config.toml").write_text(config, "utf-8")
        _training.train(Path(folder, "config.toml"), Path(folder, "run"), overrides={"run.workers": cores}, log=None)
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as files:
            files.add(Path(folder, "run"), "run")
        return archive.getvalue()
    return None


def unpack(archive: bytes, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(staging, filter="data")
        Path(staging, "run").rename(folder)


def sweep(
    file: PathLike,
    out: PathLike | None = None,
    *,
    overrides: Settings | None = None,
    log: Log = print_progress,
    address: str | None = None,
    gpus_per_task: float = 0,
) -> dict[str, Any]:
    """As `lojfer.sweep`, with each run as a task.

    This machine rates the runs. It also finishes any that were begun here, and tries again any that failed there.
    """
    plan = _training.run_json(["sweep", "--prepare", *config_arguments(file, out, overrides)], None)
    connect(address)
    tasks, cores = {}, plan["cores_per_run"]
    for run in plan["runs"]:
        if not (folder := Path(plan["out"], run["folder"])).exists():
            config = folder.with_suffix(".toml").read_text("utf-8")
            tasks[submit(train, config, cores, cpus=cores, gpus=gpus_per_task)] = run, folder
    with cancelling(tasks):
        while tasks:
            task = ray.wait(list(tasks))[0][0]
            (run, folder), archive = tasks.pop(task), ray.get(task)
            if archive is not None:
                unpack(archive, folder)
            if log is not None:
                log(f"{run['arm']}, seed {run['seed']}: {'done' if archive else 'failed'} on the cluster")
    return _training.sweep(file, out, overrides=overrides, log=log)
