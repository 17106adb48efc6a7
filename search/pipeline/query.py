from collections.abc import Mapping
from dataclasses import dataclass

from atlas.inference.embedding import get_embedder
from search.dense.store import Vectors
from search.models import Collection
from search.text.analysis import get_analyzer


@dataclass(frozen=True, slots=True)
class Query:
    """What was asked, and what is sent to the retrievers.

    Expansion changes only `term_weights` and `search_vector`. Similarity and confidence use the other
    fields, so that drifting away from the question never passes for a good match.
    """

    text: str
    terms: tuple[str, ...]
    vector: Vectors | None
    term_weights: Mapping[str, float]
    search_vector: Vectors | None


def prepare_query(collection: Collection, text: str, *, embed: bool) -> Query:
    counts = get_analyzer(collection.language).query_terms(text)
    vector = get_embedder(collection.embedding_model).embed_query(text) if embed else None
    return Query(text, tuple(counts), vector, dict(counts), vector)
