"""One search, from options to reply."""

import logging

import numpy as np

from atlas import db
from atlas.callers import INTERNAL, Caller, new_reply_id
from atlas.replies import Notice, Stopwatch
from atlas.text import count_of
from search.dense.store import nearest
from search.keyword.store import read_postings
from search.models import Collection, IndexState
from search.options import SearchOptions
from search.pipeline.candidates import score_candidates
from search.pipeline.hits import read_chunks, read_groups
from search.pipeline.query import prepare_query
from search.pipeline.scope import resolve_scope
from search.ranking.compromise import thresholds_tried
from search.ranking.fusion import best_first, fuse
from search.replies import Hit, SearchReply
from search.signals import search_finished
from search.text.analysis import get_analyzer, highlights

logger = logging.getLogger(__name__)
KEYWORD_SHARE = {"bm25_only": 1.0, "dense_only": 0.0, "hybrid_keyword_bias": 0.7, "hybrid_semantic_bias": 0.3}


def run_search(
    collection: Collection, query: str, options: SearchOptions, caller: Caller = INTERNAL
) -> SearchReply:
    """Search as a request of its own, which is announced for analytics."""
    reply = find(collection, query, options, caller)
    search_finished.send_robust(
        None, caller=caller, collection=collection, query=query, options=options, reply=reply
    )
    return reply


def find(
    collection: Collection, query: str, options: SearchOptions, caller: Caller = INTERNAL
) -> SearchReply:
    """Search as one stage of a larger request. The key's filters always apply."""
    watch = Stopwatch()
    method = "hybrid" if options.search_method == "auto" else options.search_method
    share = KEYWORD_SHARE.get(method, 0.5)
    weights = {"bm25": share, "dense": 1 - share, **options.weights}
    asked = prepare_query(collection, query, embed=method != "bm25_only")
    pool = max(100, options.offset + options.k)
    with db.snapshot():
        state = collection.state = IndexState.objects.get(pk=collection.pk)
        scope = resolve_scope(state, options.filters, caller.key.filters if caller.key else {})
        postings = read_postings(collection.pk, asked.term_weights)
        scores = postings.scores(asked.term_weights)
        ordinals = postings.best(scores, pool, scope.allowed) if method != "dense_only" else np.empty(0, int)
        if asked.vector is not None:
            ordinals = np.union1d(ordinals, nearest(state, asked.vector, pool, scope.allowed))
        found = score_candidates(collection, asked, postings, scores, np.sort(ordinals))
        keyword = np.where(found.bm25 > 0, found.bm25, np.nan)
        fused = fuse({"bm25": keyword, "dense": found.cosine}, weights, fusion=options.fusion)
        best = float(found.similarity.max()) if len(ordinals) else None
        start = options.min_similarity_score
        tried = thresholds_tried(best, start, options.compromise)
        order = [index for index in best_first(fused) if found.similarity[index] >= tried[-1]]
        if options.collapse_by:
            groups = read_groups(collection.pk, found.ordinals.tolist(), options.collapse_by)
            order = sorted({groups[found.ordinals[i]]: i for i in reversed(order)}.values(), key=order.index)
        if len(tried) > 1 and options.compromise:
            order = order[: options.compromise.max_results]
        order = order[options.offset : options.offset + options.k]
        chunks = read_chunks(collection.pk, found.ordinals[order].tolist())
    results: list[Hit] = []
    for index in order:
        chunk, cosine = chunks[found.ordinals[index]], float(found.cosine[index])
        results.append(
            {
                "document_id": chunk.document_id,
                "chunk_id": str(chunk.id),
                "title": chunk.title,
                "text": chunk.text,
                "url": chunk.url or None,
                "page": chunk.page,
                "headings": chunk.headings,
                "metadata": chunk.metadata,
                "similarity": float(found.similarity[index]),
                "scores": {
                    "bm25": None if method == "dense_only" else float(found.bm25[index]),
                    "cosine": None if np.isnan(cosine) else cosine,
                    "graph": None,
                    "rerank": None,
                    "fused": float(fused[index]),
                },
                "highlights": highlights(
                    get_analyzer(collection.language), chunk.text, frozenset(asked.terms)
                ),
                "graph_paths": [],
            }
        )
    warnings = list(scope.warnings)
    if waiting := state.chunk_count - state.vector_count:
        warnings.append(
            Notice(code="vectors_pending", message=f"{count_of(waiting, 'chunk')} await vectors.")
        )
    score = (best or 0) / 100
    level = "high" if score >= 0.7 else "medium" if score >= 0.5 else "low" if score >= 0.3 else "very_low"
    return {
        "id": new_reply_id(),
        "summary": f"Found {count_of(len(results), 'result')}.",
        "results": results,
        "confidence": {"score": score, "level": level, "reasons": []},
        "compromise_info": {
            "is_active": len(tried) > 1,
            "initial_threshold": start,
            "current_threshold": tried[-1],
            "attempts": len(tried) - 1,
        },
        "strategy": {
            "search_method": method,
            "query_type": "keyword",
            "reason": "As requested.",
            "weights": weights,
            "applied": [],
        },
        "corrections": [],
        "warnings": warnings,
        "timings_ms": watch.timings(),
    }
