"""Makes one reply of web hits and, if there are any, a collection's."""

import heapq

from atlas.callers import new_reply_id
from atlas.replies import Stopwatch
from atlas.text import count_of
from decisions.web.service import WebResults
from search.options import SearchOptions
from search.ranking.compromise import thresholds_tried
from search.replies import CompromiseInfo, Confidence, Hit, SearchReply, Strategy


def combine(
    local: SearchReply | None, web: WebResults, options: SearchOptions, watch: Stopwatch
) -> SearchReply:
    """One ladder serves both sources, so a good hit from either leaves out the weak ones of the other."""
    own, pages = local["results"] if local else [], web.ranking.hits
    best = max((hit["similarity"] for hit in (*own, *pages)), default=None)
    tried = thresholds_tried(best, options.min_similarity_score, options.compromise)
    # Merging keeps each source's own order, which holds more than similarity does: pins, graph, reranking.
    passing = ([hit for hit in hits if hit["similarity"] >= tried[-1]] for hits in (own, pages))
    results = list(heapq.merge(*passing, key=lambda hit: -hit["similarity"]))
    if len(tried) > 1 and options.compromise:
        results = results[: options.compromise.max_results]
    results = results[options.offset : options.offset + options.k]
    compromise: CompromiseInfo = {
        "is_active": len(tried) > 1,
        "initial_threshold": tried[0],
        "current_threshold": tried[-1],
        "attempts": len(tried) - 1,
    }
    confidence = max(
        [_confidence(pages), *([local["confidence"]] if local else [])], key=lambda one: one["score"]
    )
    return {
        "id": new_reply_id(),
        "summary": _summary(results, pages, confidence, compromise),
        "results": results,
        "confidence": confidence,
        "compromise_info": compromise,
        "strategy": _strategy(local, web),
        "corrections": local["corrections"] if local else [],
        "warnings": [*(local["warnings"] if local else ()), *web.warnings],
        "timings_ms": watch.timings(),
    }


def _confidence(pages: list[Hit]) -> Confidence:
    score = max((hit["similarity"] for hit in pages), default=0) / 100
    level = "high" if score >= 0.7 else "medium" if score >= 0.5 else "low" if score >= 0.3 else "very_low"
    reason = f"the best web result has a similarity of {score:.0%}" if pages else "the web gave no results"
    return {"score": round(score, 3), "level": level, "reasons": [reason]}


def _summary(results: list[Hit], pages: list[Hit], confidence: Confidence, compromise: CompromiseInfo) -> str:
    page_ids = {hit["chunk_id"] for hit in pages}
    from_web = sum(hit["chunk_id"] in page_ids for hit in results)
    found = (
        f"Found {count_of(len(results), 'result')} ({from_web} from the web)" if results else "Found nothing"
    )
    if compromise["is_active"]:
        found += f" at {compromise['current_threshold']:g}% after relaxing from {compromise['initial_threshold']:g}%"
    level = confidence["level"].replace("_", " ").capitalize()
    return f"{found}. {level} confidence: {'; '.join(confidence['reasons'])}."


def _strategy(local: SearchReply | None, web: WebResults) -> Strategy:
    if local:
        return {**local["strategy"], "applied": [*local["strategy"]["applied"], "web"]}
    return {
        "search_method": web.ranking.method,
        "query_type": "keyword",
        "reason": "The providers found the pages, and Atlas ranked their snippets.",
        "weights": web.ranking.weights,
        "applied": ["web"],
    }
