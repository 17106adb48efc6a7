"""One partial HNSW index per large collection, so that collections never hurt each other's recall."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
from django.conf import settings
from django.db import connection

from atlas import db
from atlas.runtime.database import is_embedded
from search.models import IndexState, PendingChunk

logger = logging.getLogger(__name__)
# pgvector indexes half-precision vectors of up to this many dimensions. Wider ones are scanned exactly.
MAX_DIMENSIONS = 4000
# What a vector's links take during a build.
_LINK_BYTES = 1000
_INDEXES = """
SELECT relname, indisvalid, EXISTS (SELECT FROM pg_stat_progress_create_index WHERE relid = indrelid)
FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
WHERE indrelid = 'search_chunkvector'::regclass AND starts_with(relname, 'hnsw_')
"""


def index_name(state: IndexState) -> str:
    return f"hnsw_{state.collection_id:d}_{state.generation:d}"


def indexed_rows(state: IndexState) -> str:
    """Written as literals, because a generic plan cannot use a partial index."""
    return f"collection_id = {state.collection_id:d} AND generation = {state.generation:d}"


def indexed_vector(state: IndexState) -> str:
    return f"(embedding::halfvec({state.dimensions:d}))"


def wants_index(state: IndexState) -> bool:
    if state.has_hnsw or state.vector_count < settings.ATLAS_HNSW_MIN_CHUNKS:
        return False
    # Inserting into the index costs ten times what building it does, so a first load goes in before it.
    waiting = PendingChunk.objects.filter(collection_id=state.collection_id, needs_vector=True, error="")
    return state.dimensions <= MAX_DIMENSIONS and not waiting.exists()


@contextmanager
def memory_to_build(state: IndexState) -> Iterator[None]:
    """A build slows to the pace of single inserts once its graph outgrows `maintenance_work_mem`."""
    needed = state.vector_count * (2 * state.dimensions + _LINK_BYTES)
    [(configured,)] = db.fetch("SELECT pg_size_bytes(current_setting('maintenance_work_mem'))")
    # Only the embedded server is known to share this machine, and to have no pooler before it.
    granted = max(configured, min(needed, psutil.virtual_memory().available // 2) if is_embedded() else 0)
    if granted < needed:
        logger.warning(
            "Building %s will be slow: it needs a maintenance_work_mem of %d MB, and has %d MB.",
            index_name(state),
            needed >> 20,
            granted >> 20,
        )
    if granted == configured:
        yield
        return
    db.execute(f"SET maintenance_work_mem = {granted >> 10}")
    try:
        yield
    finally:
        db.execute("RESET maintenance_work_mem")


def maintain_indexes() -> None:
    """Build the indexes that collections have grown into, and drop those of old models and collections."""
    indexes = db.fetch(_INDEXES)
    if any(is_building for _, _, is_building in indexes):
        return
    states = {index_name(state): state for state in IndexState.objects.all()}
    # A concurrent build blocks no writer, but cannot run inside a transaction.
    manner = "" if connection.in_atomic_block else "CONCURRENTLY"
    for name, is_valid, _ in indexes:
        if name not in states or not is_valid:
            db.execute(f'DROP INDEX {manner} IF EXISTS "{name}"')
    for name, state in states.items():
        if state.has_hnsw and (name, True, False) not in indexes:
            # Someone dropped it, or the rows were restored without it.
            state.has_hnsw = False
        if wants_index(state):
            logger.info("Building the vector index %s over %d chunks", name, state.vector_count)
            with memory_to_build(state):
                db.execute(
                    f"CREATE INDEX {manner} IF NOT EXISTS {name} ON search_chunkvector "
                    f"USING hnsw ({indexed_vector(state)} halfvec_ip_ops) WITH (m = 16, ef_construction = 100) "
                    f"WHERE {indexed_rows(state)}"
                )
            db.execute("ANALYZE search_chunkvector")
            if (name, True) in [row[:2] for row in db.fetch(_INDEXES)]:
                IndexState.objects.filter(pk=state.pk, generation=state.generation).update(has_hnsw=True)
