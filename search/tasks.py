"""Background jobs. Each is short and safe to run twice."""

import faulthandler
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now

from atlas.celery import app
from atlas.errors import NotFound
from atlas.runtime.disk import shortage
from search.dense.hnsw import maintain_indexes
from search.ingest.indexing import index_batch
from search.models import PendingChunk

logger = logging.getLogger(__name__)

# A task then queues itself again, so that a large load takes turns with other collections and jobs.
SLICE_SECONDS = 5
HUNG_AFTER_CLAIMS = 10
STANDARD_ERROR = 2


# If a chunk ends the process, the task comes again at once and goes on with the chunks after it.
@app.task(reject_on_worker_lost=True)
def index_pending(collection_id: int) -> None:
    if cause := shortage():
        # The sweep comes back to these chunks.
        logger.error("Indexing is paused. %s", cause)
        return
    deadline = time.monotonic() + SLICE_SECONDS
    try:
        with _ending_if_hung(SLICE_SECONDS + HUNG_AFTER_CLAIMS * settings.ATLAS_CLAIM_SECONDS):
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
    if not shortage():
        maintain_indexes()
    return len(due)


@contextmanager
def _ending_if_hung(seconds: float) -> Iterator[None]:
    """Print the stack and exit. Celery's own time limit would also cut short the building of an index."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=STANDARD_ERROR)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
