"""Replays labelled conversations, and counts the searches that the decision and the cache save.

python -m benchmarks.cache.replay DATA [--turns N] [--cache-mode semantic|auto]

Each source's first N turns share one namespace, which starts empty. No LLM takes part.
"""

from collections import Counter

from benchmarks.cache.scratch import arguments, scratch_database, share, turn
from benchmarks.decisions.data import Row, load_sources
from benchmarks.tables import print_head, print_row

COLUMNS = {
    "turns": "Turns",
    "skipped": "Saved by the decision",
    "missed": "Of those, needed",
    "wording": "Saved by wording",
    "semantic": "Saved by meaning",
    # Nobody labelled which turns ask the same. But a user who goes on talking seldom repeats themselves.
    "suspect": "Hits within one conversation",
    "searched": "Searched",
    "needless": "Of those, needless",
}


def replay(rows: list[Row], cache_mode: str) -> Counter[str]:
    counts: Counter[str] = Counter(turns=len(rows))
    conversations: dict[str, str] = {}
    for row in rows:
        done = turn(
            row.prompt,
            history=row.history,
            cache_mode=cache_mode,
            cache_namespace=row.source,
            search={"search_method": "bm25_only"},
        )
        conversations[done.reply["id"]] = row.conversation
        if done.reply["outcome"] == "skipped":
            counts.update(skipped=1, missed=row.should_search)
        elif hit := done.cache_hit:
            counts.update({hit.match: 1, "suspect": conversations[hit.origin_id] == row.conversation})
        else:
            counts.update(searched=1, needless=not row.should_search)
    return counts


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--turns", type=int, default=400)
    parser.add_argument("--cache-mode", choices=["semantic", "auto"], default="semantic")
    options = parser.parse_args()
    print_head("Source", *COLUMNS.values())
    total: Counter[str] = Counter()
    with scratch_database():
        for source, rows in load_sources(options.data / "decisions").items():
            counts = replay(rows[: options.turns], options.cache_mode)
            print_row(source, *(int(counts[name]) for name in COLUMNS))
            total.update(counts)
    print_row("All", *(total[name] for name in COLUMNS))
    by_cache = total["wording"] + total["semantic"]
    print(f"Saved: {share(total['skipped'], total['turns'])} by the decision, ", end="")
    print(f"{share(by_cache, total['turns'])} by the cache.")


if __name__ == "__main__":
    main()
