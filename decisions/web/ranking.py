"""Scores snippets with rank-bm25 and the sentence model, on the scale of a collection's hits."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

import numpy as np
from rank_bm25 import BM25Plus

from atlas.inference.embedding import get_embedder
from decisions.conversation.language import is_foreign
from decisions.web.pages import Page, page_identity
from search.keyword.bm25 import Scores
from search.options import SearchOptions
from search.ranking.calibration import calibration_for
from search.ranking.fusion import best_first, fuse
from search.ranking.similarity import similarity
from search.replies import Hit
from search.text.analysis import get_analyzer, highlights

KEYWORD_SHARE = {"bm25_only": 1.0, "dense_only": 0.0, "hybrid_keyword_bias": 0.7, "hybrid_semantic_bias": 0.3}


@dataclass(frozen=True, slots=True)
class Ranking:
    hits: list[Hit]
    method: str
    weights: dict[str, float]


def rank_pages(query: str, pages: Sequence[Page], options: SearchOptions) -> Ranking:
    method = "hybrid" if options.search_method == "auto" else options.search_method
    share = KEYWORD_SHARE.get(method, 0.5)
    weights = {
        name: options.weights.get(name, usual) for name, usual in (("bm25", share), ("dense", 1 - share))
    }
    if not pages:
        return Ranking([], method, weights)
    analyzer, embedder = get_analyzer("en"), get_embedder()
    texts = [f"{page.title}\n{page.text}" for page in pages]
    terms = list(analyzer.query_terms(query))
    bm25, covered = _keyword_scores(terms, [analyzer.terms(text) for text in texts])
    cosine = np.full(len(pages), np.nan)
    if method != "bm25_only":
        cosine = (embedder.embed_documents(texts) @ embedder.embed_query(query)).astype(np.float64)
    # The model reads only English. In another language its cosines still order pages, but vouch for none.
    evidence = np.full(len(pages), np.nan) if is_foreign(query) else cosine
    similar = similarity(calibration_for(embedder), evidence, covered, len(terms))
    fused = fuse({"bm25": np.where(bm25 > 0, bm25, np.nan), "dense": cosine}, weights, fusion=options.fusion)
    hits: list[Hit] = [
        {
            "document_id": pages[at].url,
            "chunk_id": "web-" + hashlib.sha256(page_identity(pages[at].url).encode()).hexdigest()[:16],
            "title": pages[at].title,
            "text": pages[at].text,
            "url": pages[at].url,
            "page": None,
            "headings": [],
            "metadata": {
                "source": "web",
                "site": urlsplit(pages[at].url).hostname,
                "providers": list(pages[at].providers),
            },
            "similarity": float(similar[at]),
            "scores": {
                "bm25": None if method == "dense_only" else float(bm25[at]),
                "cosine": None if method == "bm25_only" else float(cosine[at]),
                "graph": None,
                "rerank": None,
                "fused": float(fused[at]),
            },
            "highlights": highlights(analyzer, pages[at].text, frozenset(terms)),
            "graph_paths": [],
        }
        for at in best_first(fused)
    ]
    return Ranking(_collapse(hits, options.collapse_by), method, weights)


def _keyword_scores(terms: list[str], documents: list[list[str]]) -> tuple[Scores, Scores]:
    """Each snippet's BM25, and the share of the query's terms that it holds."""
    if not terms or not any(documents):
        return np.zeros(len(documents)), np.zeros(len(documents))
    # Every snippet is about the query, and the Okapi variant gives nothing for a word that half of them have.
    bm25 = BM25Plus(documents, delta=0).get_scores(terms)
    # For the same reason they say nothing of which words are rare, so coverage counts each term alike.
    covered = np.array([len(set(terms).intersection(document)) / len(terms) for document in documents])
    return bm25, covered


def _collapse(hits: list[Hit], field: str | None) -> list[Hit]:
    """A page is its own document, so of the fields only `site` groups anything."""
    if field != "site":
        return hits
    best_of_site: dict[str, Hit] = {}
    for hit in hits:
        best_of_site.setdefault(hit["metadata"]["site"], hit)
    return list(best_of_site.values())
