"""Background jobs. Each is short and safe to run twice."""

import time

from django.db import transaction
from django.db.models.functions import Now

from atlas.celery import app
from atlas.errors import NotFound
from search.dense.hnsw import maintain_indexes
from search.ingest.indexing import index_batch
from search.models import PendingChunk

# A task then queues itself again, so that a large load takes turns with other collections and jobs.
SLICE_SECONDS = 5


@app.task
def index_pending(collection_id: int) -> None:
    deadline = time.monotonic() + SLICE_SECONDS
    try:
        while index_batch(collection_id):
            if time.monotonic() > deadline:
                index_pending.delay(collection_id)
                return
    except NotFound:
        return
    maintain_indexes()


def schedule_indexing(collection_id: int) -> None:
    # If the broker is down the write still stands: the sweep finds the pending rows.
    transaction.on_commit(lambda: index_pending.delay(collection_id), robust=True)


def requeue_pending() -> int:
    """Queue a task for each collection with chunks that are due, and return the number of those."""
    due = (
        PendingChunk.objects.filter(not_before__lte=Now()).values_list("collection_id", flat=True).distinct()
    )
    for collection_id in due:
        index_pending.delay(collection_id)
    maintain_indexes()
    return len(due)
