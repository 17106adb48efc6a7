"""Ends a call from another thread. Without this, a server that trickles bytes keeps it open for good."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

_current: ContextVar["Line"] = ContextVar("line")


class Line:
    """The connection of one call, which the HTTP clients' hooks below report."""

    def __init__(self) -> None:
        self.is_closed = False
        self._lock = threading.Lock()
        self._shut_down: Callable[[], None] = lambda: None

    def use_in_this_thread(self) -> None:
        _current.set(self)

    def attach(self, shut_down: Callable[[], None]) -> None:
        with self._lock:
            self._shut_down = shut_down
        if self.is_closed:
            self.hang_up()

    def hang_up(self) -> None:
        # These errors say that the reply has ended already.
        with self._lock, suppress(OSError, RuntimeError, ValueError):
            self.is_closed = True
            self._shut_down()


def httpx_hook(response: Any) -> None:
    def shut_down() -> None:
        # After a whole reply, the connection may be serving another call.
        if not response.is_closed:
            response.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)

    _current.get().attach(shut_down)


def requests_hook(response: Any, **options: Any) -> None:
    _current.get().attach(response.raw.shutdown)
