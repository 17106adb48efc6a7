"""Keeps some of a web process's threads for requests that wait on no other service."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from django.conf import settings

_SHARE = 0.75


def waiting_places() -> threading.BoundedSemaphore:
    """A wait for an LLM, the web or another request holds one of these. With none free, it does not wait."""
    return _places(settings.ATLAS_WEB_THREADS)


@contextmanager
def waiting_place() -> Iterator[bool]:
    """Hold a place if one is free, and say whether one was."""
    places = waiting_places()
    is_held = places.acquire(blocking=False)
    try:
        yield is_held
    finally:
        if is_held:
            places.release()


@cache
def _places(threads: int) -> threading.BoundedSemaphore:
    return threading.BoundedSemaphore(max(1, int(threads * _SHARE)))
