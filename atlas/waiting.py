"""Keeps some of a web process's threads for requests that wait on no other service."""

import threading
from functools import cache

from django.conf import settings

_SHARE = 0.75


def waiting_places() -> threading.BoundedSemaphore:
    """A call to an LLM or to the web holds one of these. With none free, the request goes without."""
    return _places(settings.ATLAS_WEB_THREADS)


@cache
def _places(threads: int) -> threading.BoundedSemaphore:
    return threading.BoundedSemaphore(max(1, int(threads * _SHARE)))
