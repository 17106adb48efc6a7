"""Where a search reads: one snapshot of the primary, or of a replica that has caught up with it."""

from collections.abc import Callable
from typing import TypeVar

from atlas import db, replicas, rows
from atlas.errors import NotFound
from search.models import Collection, IndexState

Result = TypeVar("Result")


def in_snapshot(collection: Collection, read: Callable[[IndexState], Result]) -> Result:
    """Ordinals are reused, so all reads of a search must see one state. `read` may run more than once."""

    def on_primary() -> Result:
        with db.snapshot():
            return read(current_state(collection))

    if not (aliases := replicas.usable()):
        return on_primary()
    # The caller's copy of the state may be older than a write that has been acknowledged.
    revision = current_state(collection).revision

    def on_replica() -> Result:
        state = _read_state(collection)
        # A higher revision is no proof of being fresh: a restore takes the primary's back.
        if state is None or state.revision != revision:
            raise replicas.Behind
        return read(state)

    return replicas.read_from(aliases, on_replica, otherwise=on_primary)


def current_state(collection: Collection) -> IndexState:
    state = _read_state(collection)
    if state is None:
        raise NotFound(f"The collection '{collection.name}' was deleted.")
    return state


def _read_state(collection: Collection) -> IndexState | None:
    sql = f"SELECT {rows.columns(IndexState)} FROM search_indexstate WHERE collection_id = %s"
    found = db.fetch(sql, [collection.pk], prepare=True)
    return rows.take(IndexState, iter(found[0])) if found else None
