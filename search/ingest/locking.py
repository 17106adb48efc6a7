import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from atlas.errors import NotFound
from atlas.runtime.disk import require_room
from search.models import IndexState


@contextmanager
def locked_index(collection_id: int, *, changes_results: bool = True) -> Iterator[IndexState]:
    """Open a transaction as the collection's only writer, and save the counters at its end.

    Do not nest it: the outer block would save its own counters over the inner one's.
    """
    require_room()
    with transaction.atomic():
        # The collection is read after the wait, so that it shows what the writer before committed.
        state = IndexState.objects.select_for_update().filter(pk=collection_id).first()
        if state is None:
            raise NotFound("The collection was deleted.")
        if changes_results:
            advance_revision(state)
        yield state
        state.save(force_update=True)


def advance_revision(state: IndexState) -> None:
    # Following the clock means that a rollback or a restore never hands out a revision twice.
    state.revision = max(state.revision + 1, time.time_ns() // 1000)
