"""Turns the other apps' announcements into events."""

from collections.abc import Mapping
from typing import Any

from django.dispatch import receiver

from analytics.events.recording import record
from analytics.events.request import Finished
from atlas.callers import Caller
from search.models import Collection
from search.options import SearchOptions
from search.signals import search_finished


@receiver(search_finished)
def record_search(
    caller: Caller,
    collection: Collection,
    query: str,
    options: SearchOptions,
    reply: Mapping[str, Any],
    **kwargs: Any,
) -> None:
    record(lambda: Finished("search", caller, collection, query, reply, search=reply, options=options))
