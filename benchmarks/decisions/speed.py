"""Time the rules and the whole local decision, beside embedding the prompt, on one thread.

python -m benchmarks.decisions.speed DATA_FOLDER
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from atlas.inference.embedding import get_embedder
from benchmarks.decisions.data import sources_from_arguments
from benchmarks.decisions.training import RULES_ONLY
from decisions.classifier.model import shipped_classifier
from decisions.conversation.turn import read_turn
from decisions.engine.request import DecisionRequest
from decisions.engine.service import run_decision
from decisions.rewriting.tagging import model_tags

ROWS_PER_SOURCE = 60
CONFIG = replace(RULES_ONLY, classifier=shipped_classifier())


def decide(prompt: str, history: list[dict[str, str]], engine: str = "local") -> None:
    reply = run_decision(DecisionRequest(read_turn(prompt, history), engine=engine), CONFIG).reply
    assert reply["decision_method"] != "fallback"


def cold_milliseconds(work: Callable[[], Any]) -> float:
    """Processor time with no vector or tag remembered, as for a conversation that this process has not seen."""
    get_embedder()._cached_query.cache_clear()
    model_tags.cache_clear()
    started = time.process_time()
    work()
    return (time.process_time() - started) * 1000


def main() -> None:
    sources = sources_from_arguments(__doc__)
    rng = random.Random(0)
    rows = [
        row for source in sources.values() for row in rng.sample(source, min(len(source), ROWS_PER_SOURCE))
    ]
    exchanges = [entry for row in rows for entry in row.history if entry["assistant"]]
    decide("Is it sold in Norway and Sweden?", exchanges[:2])
    times = defaultdict(list)
    for row in rows:
        work = {
            "Embedding the prompt": partial(get_embedder().embed_query, row.prompt),
            "Rules": partial(decide, row.prompt, row.history, "rules"),
            "Local decision": partial(decide, row.prompt, row.history),
        }
        if row.history:
            long = rng.choices(exchanges, k=200) + row.history
            work["Local decision, 10-turn history"] = partial(decide, row.prompt, long[-10:])
            work["Local decision, 200-turn history"] = partial(decide, row.prompt, long[-200:])
        for label, call in work.items():
            times[label].append(cold_milliseconds(call))
        if row.history:
            for label in ("Embedding the prompt", "Rules", "Local decision"):
                times[f"{label}, turns with a history"].append(times[label][-1])
    print("| Step | p50 (ms) | p95 (ms) |\n| --- | --- | --- |")
    for label, values in sorted(times.items()):
        print(f"| {label} | {np.median(values):.2f} | {np.percentile(values, 95):.2f} |")


if __name__ == "__main__":
    main()
