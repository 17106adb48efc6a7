"""Reads and writes the keyword index. Writers must hold the collection's lock."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from atlas import db
from search.keyword import blocks
from search.keyword.bm25 import Postings, unpack

SQL = db.load_sql(Path(__file__).with_name("queries.sql"))


def read_postings(collection_id: int, terms: Iterable[str]) -> Postings:
    rows = db.fetch(SQL["read"], {"collection": collection_id, "terms": list(terms)})
    chunk_count, total_length = next((row[3:] for row in rows if row[0] is None), (0, 0))
    return unpack((row[:3] for row in rows if row[0] is not None), chunk_count, total_length)


def count_chunks(collection_id: int, terms: Iterable[str]) -> dict[str, int]:
    """How many chunks hold each term, without reading the postings. Unknown terms are left out."""
    return dict(db.fetch(SQL["count_chunks"], {"collection": collection_id, "terms": list(terms)}))


def update_postings(
    collection_id: int, *, added: Mapping[int, Counter[str]], removed: Mapping[int, Iterable[str]]
) -> None:
    """Apply a batch, given by ordinal, writing each touched block once."""
    appended = blocks.pack(added)
    marks: defaultdict[int, np.ndarray] = defaultdict(lambda: np.zeros(blocks.BLOCK_SIZE, bool))
    shrunk: set[tuple[str, int]] = set()
    for ordinal, terms in removed.items():
        block, place = divmod(ordinal, blocks.BLOCK_SIZE)
        marks[block][place] = True
        shrunk.update((term, block) for term in terms)
    if shrunk:
        rewritten = {
            (term, block): blocks.without(packed or b"", marks[block]) + appended.pop((term, block), b"")
            for term, block, packed in db.fetch(SQL["read_blocks"], _keys(collection_id, sorted(shrunk)))
        }
        _write("replace", collection_id, rewritten)
        emptied = [key for key, packed in rewritten.items() if not packed]
        db.execute(SQL["drop_empty"], _keys(collection_id, emptied))
    _write("append", collection_id, appended)


def _keys(collection_id: int, keys: list[tuple[str, int]]) -> dict[str, object]:
    return {
        "collection": collection_id,
        "terms": [key[0] for key in keys],
        "blocks": [key[1] for key in keys],
    }


def _write(statement: str, collection_id: int, entries: Mapping[tuple[str, int], bytes]) -> None:
    if keys := sorted(entries):
        db.execute(SQL[statement], {**_keys(collection_id, keys), "entries": [entries[key] for key in keys]})
