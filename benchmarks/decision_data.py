"""Reads labelled turns: one folder per source, each with a `turns.jsonl.gz`."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

from decisions.conversation.history import read_history
from decisions.conversation.turn import Turn


@dataclass(frozen=True)
class Row:
    source: str
    conversation: str
    prompt: str
    history: list[dict[str, str]]
    should_search: bool
    rewrite: str = ""

    @property
    def turn(self) -> Turn:
        return Turn(self.prompt, read_history(self.history))


def load_sources(folder: Path) -> dict[str, list[Row]]:
    sources = {path.parent.name: _load(path) for path in sorted(folder.glob("*/turns.jsonl.gz"))}
    if not sources:
        raise SystemExit(f"{folder} holds no */turns.jsonl.gz.")
    return sources


def _load(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [
            Row(
                path.parent.name,
                str(row["conversation_id"]),
                row["prompt"],
                row["history"],
                row["should_search"],
                row.get("rewrite", ""),
            )
            for row in map(json.loads, lines)
        ]
