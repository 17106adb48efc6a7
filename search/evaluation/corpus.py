from collections.abc import Iterable
from itertools import islice

from tqdm import tqdm

from atlas.callers import new_reply_id
from search.access import get_collection
from search.collections import describe_collection
from search.ingest.documents import NewDocument, delete_documents, upsert_documents
from search.ingest.indexing import index_collection
from search.models import Collection


def load_corpus(collection: Collection, documents: Iterable[NewDocument], *, prune: bool) -> Collection:
    """Store and index documents, with progress on a terminal. A second run embeds only what changed."""
    remaining, run = iter(documents), new_reply_id()
    while batch := list(islice(remaining, 500)):
        upsert_documents(collection, batch, sync_id=run if prune else None)
    if prune:
        delete_documents(collection, not_sync_id=run)
    return finish_indexing(collection)


def finish_indexing(collection: Collection) -> Collection:
    """Index all that is pending in this process, and return the collection with its new counts."""
    if pending := describe_collection(collection)["pending"]:
        with tqdm(
            total=pending, desc=f"Indexing {collection.name}", unit=" chunks", disable=None
        ) as progress:
            index_collection(collection, progress.update)
    return get_collection(collection.name)
