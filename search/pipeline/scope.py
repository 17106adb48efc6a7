"""Which chunks a search may return."""

import json
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from atlas import db
from atlas.errors import suggest
from atlas.replies import Notice
from search.filters import Filters, all_of, compile_filters, field_value
from search.models import IndexState

_MAX_CACHED_FILTER_CHARS = 10_000


@dataclass(frozen=True, slots=True)
class Scope:
    """`allowed` marks the ordinals that pass the filters, or is None when there are no filters."""

    allowed: NDArray[np.bool_] | None = None
    warnings: tuple[Notice, ...] = ()

    def admits(self, ordinal: int) -> bool:
        return self.allowed is None or bool(self.allowed[ordinal])


def resolve_scope(state: IndexState, filters: Filters, key_filters: Filters) -> Scope:
    if not filters and not key_filters:
        return Scope()
    spelled = json.dumps([filters, key_filters], sort_keys=True)
    # The revision is part of the cache's key, so no write leaves a stale entry in use.
    resolve = _cached_scope if len(spelled) <= _MAX_CACHED_FILTER_CHARS else _scope
    return resolve(state.collection_id, state.revision, state.next_ordinal, spelled)


def _scope(collection_id: int, revision: int, size: int, spelled: str) -> Scope:
    filters, key_filters = json.loads(spelled)
    condition = compile_filters(all_of(filters, key_filters))
    [(packed,)] = db.fetch(
        "SELECT string_agg(int4send(ordinal), '') FROM search_document AS document "
        "JOIN search_chunk ON document_id = document.id "
        f"WHERE document.collection_id = %s AND ({condition.sql})",
        [collection_id, *condition.params],
    )
    ordinals = np.frombuffer(packed or b"", ">i4")
    allowed = np.zeros(size, bool)
    allowed[ordinals[ordinals < size]] = True
    allowed.flags.writeable = False
    fields = sorted(compile_filters(filters).fields)
    return Scope(allowed, unknown_field_warnings(collection_id, fields, key_filters, "unknown_filter_field"))


_cached_scope = lru_cache(maxsize=64)(_scope)


def unknown_field_warnings(
    collection_id: int, fields: list[str], key_filters: Filters, code: str
) -> tuple[Notice, ...]:
    """Name the fields that no visible document has, which are usually typing mistakes."""
    if not fields:
        return ()
    visible = compile_filters(key_filters)
    documents = f"search_document WHERE collection_id = %s AND ({visible.sql})"
    tests: list[str] = []
    params: list[object] = [collection_id, *visible.params]
    for field in fields:
        value = field_value(field)
        tests.append(f"EXISTS (SELECT FROM visible WHERE metadata ?| %s::text[] AND {value.sql} IS NOT NULL)")
        params += [[field, field.split(".")[0]], *value.params]
    # Named once, since a copy of the key's filters for each field could pass Postgres's limit on parameters.
    named = f"WITH visible AS NOT MATERIALIZED (SELECT metadata FROM {documents})"
    [(present,)] = db.fetch(f"{named} SELECT ARRAY[{', '.join(tests)}]", params)
    missing = [field for field, is_present in zip(fields, present, strict=True) if not is_present]
    if not missing:
        return ()
    sample = (
        f"SELECT DISTINCT jsonb_object_keys(metadata) FROM (SELECT metadata FROM {documents} LIMIT 200) AS d"
    )
    known = [name for (name,) in db.fetch(f"{sample} LIMIT 30", [collection_id, *visible.params])]
    hints = {field: f" {suggest(field, known)}" if known else "" for field in missing[:10]}
    return tuple(
        Notice(code=code, message=f"No document has the metadata field '{field[:80]}'.{hint}")
        for field, hint in hints.items()
    )
