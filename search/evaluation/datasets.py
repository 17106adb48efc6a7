"""Reads labelled questions: a folder in BEIR's layout, or a CSV of questions and expected documents."""

import gzip
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from atlas.api.json import parse_json
from atlas.errors import InvalidInput, InvalidJSON
from search.files.delimited import read_delimited
from search.files.errors import UnreadableFile
from search.ingest.documents import NewDocument

QUESTION_COLUMNS = ("question", "query", "questions", "prompt")
DOCUMENT_COLUMNS = (
    "document_id", "document_ids", "expected", "expected_id", "expected_ids", "expected_document",
    "expected_documents", "expected_document_id", "expected_document_ids", "document", "documents", "doc_id",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    text: str
    # Relevance grades above 0, by document id.
    relevant: dict[str, int]


def read_corpus(folder: Path) -> Iterator[NewDocument]:
    for row in _json_lines(_find(folder, "corpus.jsonl", "corpus.jsonl.gz")):
        title, text = str(row.get("title") or ""), str(row.get("text") or "")
        # Public corpora hold a few empty records, which no query could find.
        if title.strip() or text.strip():
            yield NewDocument(id=str(row["_id"]), title=title, text=text, format="text")


def read_beir_questions(folder: Path) -> list[Question]:
    path = _find(folder, "qrels.tsv", "qrels/test.tsv", "qrels/dev.tsv")
    relevant: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for number, line in enumerate(_lines(path), start=1):
        cells = line.rstrip().split("\t")
        if len(cells) == 3 and cells[2].lstrip("-").isdecimal():
            if int(cells[2]) > 0:
                relevant[cells[0]][cells[1]] = int(cells[2])
        elif number > 1 and line.strip():
            raise InvalidInput(
                f"{path}, line {number}: expected query-id, corpus-id and score, with tabs between."
            )
    rows = _json_lines(_find(folder, "queries.jsonl", "queries.jsonl.gz"))
    texts = {str(row["_id"]): str(row.get("text") or "") for row in rows}
    return [Question(name, text, relevant[name]) for name, text in texts.items() if name in relevant]


def read_csv_questions(path: Path) -> list[Question]:
    """Rows with the same question add up, and `|` separates several ids in one cell."""
    try:
        table = read_delimited(path.read_bytes(), expected=(*QUESTION_COLUMNS, *DOCUMENT_COLUMNS))
    except UnreadableFile as error:
        raise InvalidInput(f"{path}: {error.message}") from None
    asked, expected = table.find_column(QUESTION_COLUMNS), table.find_column(DOCUMENT_COLUMNS)
    if not asked or not expected:
        raise InvalidInput(
            f"{path} needs the columns question and document_id, and has: {', '.join(table.columns)}."
        )
    relevant: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for row in table.rows:
        question = row.cells.get(asked, "")
        ids = [name.strip() for name in row.cells.get(expected, "").split("|") if name.strip()]
        if not question or not ids:
            raise InvalidInput(
                f"{path}, line {row.line}: the column '{expected if question else asked}' is empty."
            )
        relevant[question].update(dict.fromkeys(ids, 1))
    return [Question(str(number), text, ids) for number, (text, ids) in enumerate(relevant.items(), start=1)]


def _find(folder: Path, *names: str) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise InvalidInput(f"{folder} is not in BEIR's layout: it has no {' or '.join(names)}.")


def _lines(path: Path) -> Iterator[str]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
            yield from lines
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise InvalidInput(f"Could not read {path} as UTF-8 text: {error}") from None


def _json_lines(path: Path) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(_lines(path), start=1):
        if not line.strip():
            continue
        try:
            row = parse_json(line)
        except InvalidJSON as error:
            raise InvalidInput(f"{path}, line {number}: {error.message}") from None
        if not isinstance(row, dict) or "_id" not in row:
            raise InvalidInput(f"{path}, line {number}: expected an object with an '_id'.")
        yield row
