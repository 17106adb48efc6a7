"""Gathers each retriever's best chunks, and scores all of them by every measure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search.dense.store import Vectors, read_vectors
from search.keyword.bm25 import Ordinals, Postings, Scores
from search.models import Collection
from search.models.collections import SimilarityMode
from search.pipeline.query import Query
from search.ranking.similarity import Calibration, coverage, plain_similarity, similarity


@dataclass(frozen=True, slots=True)
class Candidates:
    """Parallel arrays in ordinal order. A cosine is NaN where there is no vector to compare."""

    ordinals: Ordinals
    vectors: Vectors
    bm25: Scores
    cosine: Scores
    held_terms: NDArray[np.bool_]
    coverage: Scores
    similarity: Scores


def score_candidates(
    collection: Collection, query: Query, postings: Postings, keyword_scores: Scores, ordinals: Ordinals
) -> Candidates:
    vectors, cosine = np.zeros((len(ordinals), 0), np.float32), np.full(len(ordinals), np.nan)
    if query.vector is not None and len(ordinals):
        vectors, is_embedded = read_vectors(collection.state, ordinals)
        cosine = np.where(is_embedded, cosines(vectors, query.vector), np.nan)
    held = postings.contains(query.terms, ordinals)
    covered = coverage(postings, query.terms, held)
    if collection.similarity_mode == SimilarityMode.COSINE:
        similar = plain_similarity(cosine, covered)
    else:
        similar = similarity(Calibration(**collection.calibration), cosine, covered, len(query.terms))
    bm25 = keyword_scores[postings.slots_of(ordinals)]
    return Candidates(ordinals, vectors, bm25, cosine, held, covered, similar)


def cosines(vectors: Vectors, vector: Vectors) -> Scores:
    # Unlike a BLAS product, this gives equal rows equal results wherever they stand, which keeps ties stable.
    return np.einsum("ij,j->i", vectors, vector).astype(np.float64)
