"""The socket, with a thread for each of the binary's connections."""

import contextlib
import functools
import queue
import signal
import socket
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from concurrent import futures
from pathlib import Path
from typing import Any, Self, TypeVar

from . import wire
from .session import Connection, Session, UserError

POLL_SECONDS = 0.05
# Once the binary has ended, any of the user's code that is still running is waited for this long.
ABANDON_SECONDS = 2.0
T = TypeVar("T")


class Server:
    """Serves one run. `given` has the objects that were passed to `lojfer.train`, by their config keys."""

    def __init__(self, given: Mapping[str, Any], *, prints_errors: bool = False) -> None:
        self.error: BaseException | None = None
        """The first exception of the user's code."""
        self._session = Session(given, self._call_on_main_thread)
        self._prints_errors = prints_errors
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], futures.Future[Any]]] = queue.SimpleQueue()
        self._callbacks_ended = threading.Event()
        self._is_in_callback = False
        self._is_closed = threading.Event()
        self._threads: list[threading.Thread] = []
        # Only this user can enter the folder, and so reach the socket.
        self._folder = tempfile.TemporaryDirectory(prefix="lojfer-")
        self.path = Path(self._folder.name, "host")
        self._listener = socket.socket(socket.AF_UNIX)

    def __enter__(self) -> Self:
        self._listener.bind(str(self.path))
        self._listener.listen(socket.SOMAXCONN)
        self._listener.settimeout(POLL_SECONDS)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        """The binary has ended by now, and with it every connection."""
        self._callbacks_ended.set()
        self._is_closed.set()
        self._acceptor.join()
        self._listener.close()
        self._folder.cleanup()
        deadline = time.monotonic() + ABANDON_SECONDS
        for thread in self._threads:
            thread.join(deadline - time.monotonic())
        self._session.close()

    def run_callbacks_until(self, wait: Callable[[], T]) -> T:
        """Runs the user's callback on this thread, whose state loggers depend on, until `wait` returns.

        `wait` returns when the binary ends. That waits for the callback unless it is killed or loses patience, and
        then the callback is interrupted as by Ctrl-C.
        """
        waited: futures.Future[T] = futures.Future()
        caller = threading.current_thread()

        def watch() -> None:
            _run_into(waited, wait)
            if self._is_in_callback and caller is threading.main_thread() and caller.ident is not None:
                signal.pthread_kill(caller.ident, signal.SIGINT)

        threading.Thread(target=watch, daemon=True).start()
        try:
            while not waited.done():
                with contextlib.suppress(queue.Empty):
                    call, result = self._calls.get(timeout=POLL_SECONDS)
                    _run_into(result, functools.partial(self._run_callback, call))
            return waited.result()
        except KeyboardInterrupt:
            # The binary has given up on a callback that hangs, and has said so.
            if not waited.done():
                raise
            return waited.result()
        finally:
            self._callbacks_ended.set()

    def _run_callback(self, call: Callable[[], T]) -> T:
        self._is_in_callback = True
        try:
            return call()
        finally:
            self._is_in_callback = False

    def _call_on_main_thread(self, call: Callable[[], Any]) -> Any:
        """Has `run_callbacks_until` make the call. Returns None if its thread has been interrupted."""
        result: futures.Future[Any] = futures.Future()
        self._calls.put((call, result))
        while not self._callbacks_ended.is_set():
            if futures.wait([result], POLL_SECONDS).done:
                return result.result()
        return None

    def _accept(self) -> None:
        while not self._is_closed.is_set():
            with contextlib.suppress(TimeoutError):
                peer, _ = self._listener.accept()
                thread = threading.Thread(target=self._serve, args=[peer], daemon=True)
                self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
                thread.start()

    def _serve(self, peer: socket.socket) -> None:
        connection = Connection(self._session)
        with contextlib.suppress(ConnectionError), peer, peer.makefile("rwb") as stream:
            while (request := wire.receive(stream)) is not None:
                try:
                    reply = connection.answer(request)
                except UserError as error:
                    self._record_error(error)
                    reply = wire.Message({"error": str(error)})
                reply.fields["cpu_time"] = time.process_time_ns() // 1000
                wire.send(stream, reply)

    def _record_error(self, error: UserError) -> None:
        if self.error is None and error.__cause__ is not None:
            self.error = error.__cause__
            if self._prints_errors:
                traceback.print_exception(self.error)


def _run_into(result: futures.Future[T], call: Callable[[], T]) -> None:
    try:
        result.set_result(call())
    except Exception as error:  # noqa: BLE001 - raised again by whoever takes the result
        result.set_exception(error)
