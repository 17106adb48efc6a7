"""How many same and different questions the semantic cache serves, beside plain cosine.

python -m benchmarks.cache.pairs DATA [--half held-out|development] [--lower]

Each pair is two turns in a namespace of its own. The verifier was written against the development half.
"""

import zlib
from collections import Counter

from atlas.inference.embedding import get_embedder
from benchmarks.cache.scratch import arguments, read_pairs, scratch_database, share, turn

RULES = ("Atlas", "Cosine 0.7", "Cosine 0.9")


def half_of(pair: dict) -> str:
    # By the first question, since some sets pair it with several others.
    return "held-out" if zlib.crc32(pair["a"].encode()) % 2 else "development"


def is_served(first: str, second: str, namespace: str) -> bool:
    fields = {
        "cache_mode": "semantic",
        "cache_namespace": namespace,
        "force_search": True,
        "engine": "rules",
        "search": {"search_method": "bm25_only"},
    }
    turn(first, **fields)
    return turn(second, **fields).cache_hit is not None


def measure(name: str, pairs: list[dict], *, lower: bool) -> str:
    served: Counter[tuple[str, bool]] = Counter()
    for number, pair in enumerate(pairs):
        first, second = (text.lower() if lower else text for text in (pair["a"], pair["b"]))
        cosine = get_embedder().embed_query(first) @ get_embedder().embed_query(second)
        verdicts = (is_served(first, second, f"{name}-{number}"), cosine >= 0.7, cosine >= 0.9)
        served.update((rule, pair["same"]) for rule, verdict in zip(RULES, verdicts, strict=True) if verdict)
    totals = Counter(pair["same"] for pair in pairs)
    cells = [" / ".join(share(served[rule, same], totals[same]) for same in (True, False)) for rule in RULES]
    return f"| {name} | {totals[True]:,} / {totals[False]:,} | {' | '.join(cells)} |"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--half", choices=["held-out", "development"], default="held-out")
    parser.add_argument("--lower", action="store_true", help="Put every question in lower case.")
    options = parser.parse_args()
    print(f"| Set | Pairs: same / different | {' | '.join(RULES)} |")
    with scratch_database():
        for name, pairs in read_pairs(options.data).items():
            chosen = [pair for pair in pairs if half_of(pair) == options.half]
            print(measure(name, chosen, lower=options.lower), flush=True)


if __name__ == "__main__":
    main()
