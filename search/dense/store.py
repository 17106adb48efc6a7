"""Reads and writes chunk vectors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from atlas import db
from search.dense.hnsw import indexed_rows, indexed_vector
from search.keyword.bm25 import Ordinals
from search.models import IndexState

Vectors = NDArray[np.float32]
# Up to this many chunks pass a filter, comparing them all is as fast as the index, and exact.
EXACT_FILTER_LIMIT = 5000
# Relaxed order is enough, since the candidates are scored again.
_TUNE_SCAN = """
SELECT set_config('hnsw.ef_search', %s, true), set_config('hnsw.iterative_scan', 'relaxed_order', true),
       set_config('hnsw.scan_mem_multiplier', '4', true), set_config('enable_sort', %s, true)
"""


def nearest(
    state: IndexState, vector: Vectors, limit: int, allowed: NDArray[np.bool_] | None = None
) -> Ordinals:
    """The ordinals of the nearest chunks. Call it inside a transaction, which bounds its settings."""
    if not vector.any() or not state.vector_count:
        return np.empty(0, np.int64)
    candidates = state.vector_count if allowed is None else int(allowed.sum())
    if state.has_hnsw and (allowed is None or candidates > EXACT_FILTER_LIMIT):
        # The planner misjudges a filter's selectivity, so sorting is ruled out for this one statement.
        db.fetch(_TUNE_SCAN, [str(min(1000, max(limit, 120))), "off"])
        scan, params = nearest_statement(state, vector, limit, allowed, exact=False)
        [(found, _)] = db.fetch(f"SELECT ARRAY({scan}), set_config('enable_sort', NULL, true)", params)
        # A scan gives up when the filter rejects all that lies near, or among many equal vectors.
        if len(found) >= min(limit, candidates):
            return np.array(found, np.int64)
    rows = db.fetch(*nearest_statement(state, vector, limit, allowed, exact=True))
    return np.array([ordinal for (ordinal,) in rows], np.int64)


def nearest_statement(
    state: IndexState, vector: Vectors, limit: int, allowed: NDArray[np.bool_] | None, *, exact: bool
) -> tuple[str, dict[str, object]]:
    params: dict[str, object] = {"vector": db.halfvec(vector), "limit": limit}
    condition = indexed_rows(state)
    if allowed is not None and allowed.sum() <= EXACT_FILTER_LIMIT:
        condition += " AND ordinal = ANY(%(allowed)s::int[])"
        params["allowed"] = np.flatnonzero(allowed).tolist()
    elif allowed is not None:
        condition += " AND get_bit(%(allowed)b::bytea, ordinal) = 1"
        params["allowed"] = np.packbits(allowed, bitorder="little").tobytes()
    # Without the cast the expression is not the indexed one, which makes the scan exact.
    order = "embedding <#> %(vector)s::halfvec, ordinal"
    if not exact:
        order = f"{indexed_vector(state)} <#> %(vector)s::halfvec"
    return (
        f"SELECT ordinal FROM search_chunkvector WHERE {condition} ORDER BY {order} LIMIT %(limit)s",
        params,
    )


def read_vectors(state: IndexState, ordinals: Ordinals) -> tuple[Vectors, NDArray[np.bool_]]:
    """Vectors for sorted ordinals, with zeros where there is none yet, and a mark on those that have one."""
    rows = db.fetch(
        f"SELECT ordinal, halfvec_send(embedding) FROM search_chunkvector "
        f"WHERE {indexed_rows(state)} AND ordinal = ANY(%s::int[])",
        [ordinals.tolist()],
    )
    places = np.searchsorted(ordinals, [ordinal for ordinal, _ in rows])
    # Each vector is sent as two 16-bit header fields and then its values.
    sent = np.frombuffer(b"".join(packed for _, packed in rows), ">f2").reshape(-1, state.dimensions + 2)
    vectors = np.zeros((len(ordinals), state.dimensions), np.float32)
    vectors[places] = sent[:, 2:]
    is_embedded = np.zeros(len(ordinals), bool)
    is_embedded[places] = True
    return vectors, is_embedded


def write_vectors(state: IndexState, ordinals: Sequence[int], vectors: Vectors) -> None:
    """Store vectors for chunks that have none, and count them. The caller holds the lock and saves."""
    state.vector_count += db.execute(
        "INSERT INTO search_chunkvector (collection_id, generation, ordinal, embedding) "
        "SELECT %s, %s, * FROM unnest(%s::int[], %s::text[]::halfvec[]) ON CONFLICT DO NOTHING",
        [
            state.collection_id,
            state.generation,
            list(ordinals),
            list(map(db.halfvec, vectors)),
        ],
    )
