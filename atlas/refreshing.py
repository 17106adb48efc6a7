"""Keeps each process's copy of a row of settings, which spares most requests a query."""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

from django.db.models import Model
from django.db.models.signals import post_delete, post_save

# Every process follows an edit in the admin within this time. The process that made it follows at once.
REFRESH_SECONDS = 2.0

Row = TypeVar("Row", bound=Model)


class Refreshed(Generic[Row]):
    def __init__(self, model: type[Row], load: Callable[[], Row]) -> None:
        self._during = lru_cache(maxsize=1)(lambda period: load())
        post_save.connect(self.forget, sender=model)
        post_delete.connect(self.forget, sender=model)

    def __call__(self) -> Row:
        return self._during(time.monotonic() // REFRESH_SECONDS)

    def forget(self, **signal_arguments: Any) -> None:
        self._during.cache_clear()
