"""Several slow calls under one deadline."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from typing import TypeVar

from django.db import connections

from atlas.llm.errors import LLMError, timed_out

T = TypeVar("T")


def run_parallel(calls: Mapping[str, Callable[[], T]], timeout: float) -> dict[str, T | LLMError]:
    """Run the calls at once and give each one's result, or the LLMError that ended it.

    A call that is still running at the deadline gives `llm_timeout`. Other exceptions are raised.
    The calls run in threads, outside the caller's transaction: read prompts and caches beforehand.
    """
    futures = {name: _start(call) for name, call in calls.items()}
    finished = wait(futures.values(), timeout).done
    results: dict[str, T | LLMError] = {}
    for name, future in futures.items():
        try:
            results[name] = future.result() if future in finished else timed_out()
        except LLMError as error:
            results[name] = error
    return results


def _start(call: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)
        finally:
            connections.close_all()

    # A daemon thread, unlike an executor's, does not hold up shutdown when a call hangs.
    threading.Thread(target=run, name="llm-parallel", daemon=True).start()
    return future
