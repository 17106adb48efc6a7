"""A circuit breaker, so that requests do not each wait for a service that is down."""

import threading
import time
from collections.abc import Callable


class CircuitBreaker:
    """Opens after a run of failures, then admits one trial call per pause."""

    def __init__(
        self,
        failure_limit: int = 3,
        pause_seconds: float = 30.0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._failure_limit = failure_limit
        self._pause_seconds = pause_seconds
        self._clock = clock
        self._lock = threading.Lock()
        self._failures = 0
        self._next_trial = 0.0

    def admits(self) -> bool:
        with self._lock:
            if self._failures < self._failure_limit:
                return True
            if self._clock() < self._next_trial:
                return False
            self._next_trial = self._clock() + self._pause_seconds
            return True

    def record_success(self) -> None:
        with self._lock:
            self._failures = 0

    def record_failure(self) -> None:
        with self._lock:
            self._failures += 1
            self._next_trial = self._clock() + self._pause_seconds
