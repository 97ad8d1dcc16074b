"""What the three kinds of work share in using Ray."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from typing import Any

import ray


def connect(address: str | None) -> None:
    """Joins a running cluster. It never starts one, which would only be slower than training here."""
    if not ray.is_initialized():
        ray.init(address=address or "auto", log_to_driver=False)


def submit(work: Callable[..., Any], *arguments: Any, cpus: int = 1, gpus: float = 0) -> Any:
    """A task that Ray runs again as often as its worker or its node dies. An exception of its own is final."""
    return _remote(work).options(num_cpus=cpus, num_gpus=gpus).remote(*arguments)


@functools.cache
def _remote(work: Callable[..., Any]) -> Any:
    return ray.remote(max_retries=-1)(work)


@contextlib.contextmanager
def cancelling(tasks: Collection[Any]) -> Iterator[None]:
    """Frees the cluster of the tasks that are still in the collection at the end."""
    try:
        yield
    finally:
        for task in list(tasks):
            ray.cancel(task)
