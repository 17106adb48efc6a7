"""The steps of a search, as options. One benchmark measures what each adds, and another what it costs."""

from typing import Any

RANKING_ONLY = {"enable_graph_boost": False, "self_correct": False}
STEPS: dict[str, dict[str, Any]] = {
    "bm25_only": {"search_method": "bm25_only"},
    "dense_only": {"search_method": "dense_only"},
    "hybrid, plain RRF": {"search_method": "hybrid", "fusion": "rrf"},
    "hybrid": {"search_method": "hybrid"},
    "auto: weights and neighbours": RANKING_ONLY,
    "auto: and the graph": {"self_correct": False},
    "auto: and self-correction (default)": {},
    "default, feedback on every query": {"num_expands": 1},
}
