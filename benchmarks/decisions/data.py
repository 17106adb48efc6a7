"""Reads labelled turns: one folder per source, each with a `turns.jsonl.gz`."""

import argparse
import gzip
import json
from dataclasses import dataclass
from pathlib import Path

from decisions.conversation.turn import Turn, read_turn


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
        return read_turn(self.prompt, self.history)


def sources_from_arguments(description: str) -> dict[str, list[Row]]:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds one folder per source, each with turns.jsonl.gz")
    return load_sources(parser.parse_args().folder)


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
