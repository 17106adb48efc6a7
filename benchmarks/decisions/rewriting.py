"""Measure follow-up rewriting: F1 of the history terms added, against those that a person added.

python -m benchmarks.decisions.rewriting DATA/decisions
"""

import re
import zlib

from atlas.inference.language import get_nlp
from benchmarks.decisions.data import Row, sources_from_arguments
from benchmarks.tables import print_head, print_row
from decisions.conversation.words import stem
from decisions.engine.observation import observe


def terms(text: str) -> set[str]:
    stop_words = get_nlp().Defaults.stop_words
    return {stem(word) for word in re.findall(r"[a-z0-9]{2,}", text.lower()) if word not in stop_words}


def f1(rows: list[Row], queries: list[str]) -> str:
    """Pooled over all turns, with precision and recall."""
    shared = added = wanted = 0
    for row, query in zip(rows, queries, strict=True):
        available = terms(" ".join(text for entry in row.history for text in entry.values())) - terms(
            row.prompt
        )
        ours, theirs = terms(query) & available, terms(row.rewrite) & available
        shared, added, wanted = shared + len(ours & theirs), added + len(ours), wanted + len(theirs)
    return f"{2 * shared / (added + wanted):.3f} ({shared / max(added, 1):.2f}, {shared / wanted:.2f})"


def is_held_back(row: Row) -> bool:
    """The rewriter has no weights, but its rules were written while looking at the other conversations."""
    return zlib.crc32(row.conversation.encode()) % 2 == 1


def main() -> None:
    sources = sources_from_arguments(__doc__)
    print_head(
        "F1 (precision, recall)", "Turns", "Atlas", "First user turn appended", "Previous one appended"
    )
    for name, source in sources.items():
        rows = [row for row in source if row.rewrite and row.history]
        queries = {id(row): observe(row.turn).query for row in rows}
        for label, part in ((name, rows), (f"{name}, held-back half", list(filter(is_held_back, rows)))):
            if part:
                baselines = (f1(part, [row.history[index]["user"] for row in part]) for index in (0, -1))
                ours = f1(part, [queries[id(row)] for row in part])
                print_row(label, len(part), ours, *baselines)


if __name__ == "__main__":
    main()
