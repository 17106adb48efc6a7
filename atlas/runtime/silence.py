"""Connections that give up on a frozen or unreachable server, and never on a statement that is only slow.

No time limit can tell the two apart, but a new connection can: a busy server still answers it.
"""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Generator
from typing import Any

import psycopg
from psycopg.errors import ConnectionTimeout

logger = logging.getLogger(__name__)

# Few statements take longer, so few pay for a check.
QUIET_SECONDS = 1.5
MAX_CHECK_INTERVAL_SECONDS = 8
MESSAGE = "the server does not answer"


class Server:
    """What this process knows of one server. While it is silent, nobody but one thread waits for it."""

    def __init__(self) -> None:
        self.heard_at = 0.0
        self._listener: threading.Thread | None = None
        self._checking = threading.Lock()
        self._starting = threading.Lock()

    @property
    def is_silent(self) -> bool:
        return self._listener is not None and self._listener.is_alive()

    def connect(self, parameters: dict[str, Any]) -> "WatchedConnection":
        if self.is_silent:
            raise psycopg.OperationalError(MESSAGE)
        started = time.monotonic()
        try:
            connection = WatchedConnection.connect(**parameters)
        except ConnectionTimeout:
            # If others had replies meanwhile, the server or this process is only overloaded.
            if self.heard_at < started:
                self._start_listening(parameters)
            raise
        self.heard_at = time.monotonic()
        connection.server, connection.parameters = self, parameters
        return connection

    def answers(self, parameters: dict[str, Any]) -> bool:
        with self._checking:
            if time.monotonic() - self.heard_at > QUIET_SECONDS:
                # A refusal is an answer too.
                with contextlib.suppress(psycopg.OperationalError):
                    self.connect(parameters).close()
            return not self.is_silent

    def _start_listening(self, parameters: dict[str, Any]) -> None:
        with self._starting:
            if not self.is_silent:
                logger.error("The database does not answer. Until it does, whatever needs it fails at once.")
                self._listener = threading.Thread(target=_await_answer, args=[parameters], daemon=True)
                self._listener.start()


class WatchedConnection(psycopg.Connection):
    server: Server
    parameters: dict[str, Any]

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._watching(gen), *args, **kwargs)

    def _watching(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass psycopg's steps through. It sends a false value for each tenth of a second with no news."""
        check_at, interval = time.monotonic() + QUIET_SECONDS, QUIET_SECONDS
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    self.server.heard_at = time.monotonic()
                elif time.monotonic() > check_at:
                    if not self.server.answers(self.parameters):
                        self.pgconn.finish()
                        raise psycopg.OperationalError(MESSAGE)
                    check_at = time.monotonic() + interval
                    interval = min(2 * interval, MAX_CHECK_INTERVAL_SECONDS)
                wanted = steps.send(ready)
        except StopIteration as finished:
            return finished.value


_servers: dict[tuple[str, ...], Server] = {}
os.register_at_fork(after_in_child=_servers.clear)


def connect(**parameters: Any) -> WatchedConnection:
    """Like `psycopg.connect`. The server counts as silent when `connect_timeout` passes with no word."""
    address = tuple(str(parameters.get(name)) for name in ("host", "hostaddr", "port", "service"))
    return _servers.setdefault(address, Server()).connect(parameters)


def _await_answer(parameters: dict[str, Any]) -> None:
    while True:
        try:
            psycopg.connect(**parameters).close()
        except ConnectionTimeout:
            continue
        except psycopg.OperationalError:
            pass
        return
