from search.models.collections import Collection, Grant, IndexState
from search.models.documents import Chunk, Document, PendingChunk
from search.models.index import ChunkVector, FreeOrdinal, PostingBlock

__all__ = [
    "Chunk",
    "ChunkVector",
    "Collection",
    "Document",
    "FreeOrdinal",
    "Grant",
    "IndexState",
    "PendingChunk",
    "PostingBlock",
]
