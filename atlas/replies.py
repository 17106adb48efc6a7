"""The parts that every query reply shares: warnings and timings."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypedDict


class Notice(TypedDict):
    """An entry of a reply's `warnings`."""

    code: str
    message: str


class Stopwatch:
    """Adds up the milliseconds spent in each named stage."""

    def __init__(self) -> None:
        self._started = time.perf_counter()
        self._stages: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self._stages[name] = self._stages.get(name, 0.0) + (time.perf_counter() - started) * 1000

    @property
    def elapsed_ms(self) -> float:
        return (time.perf_counter() - self._started) * 1000

    def timings(self) -> dict[str, float]:
        return {name: round(ms, 2) for name, ms in {**self._stages, "total": self.elapsed_ms}.items()}
