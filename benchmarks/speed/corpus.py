"""Real passages from Debian's linux-doc-6.1, python3.11-doc and dict-gcide, and questions about them."""

import gzip
import random
import re
from collections.abc import Iterator
from pathlib import Path

SOURCE_FOLDERS = ("/usr/share/doc/linux-doc-6.1/html/_sources", "/usr/share/doc/python3.11/html/_sources")
DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")
MIN_WORDS, MAX_WORDS = 45, 200
QUERY_WORDS = 10


def read_passages(count: int) -> list[str]:
    if not DICTIONARY.exists() or not all(Path(folder).exists() for folder in SOURCE_FOLDERS):
        raise SystemExit("The passages come from: apt-get install linux-doc-6.1 python3.11-doc dict-gcide")
    paths = sorted(path for folder in SOURCE_FOLDERS for path in Path(folder).rglob("*.txt"))
    texts = [path.read_text(errors="ignore") for path in paths if "translations" not in path.parts]
    texts.append(gzip.decompress(DICTIONARY.read_bytes()).decode(errors="ignore"))
    passages = list(dict.fromkeys(passage for text in texts for passage in _cut(text)))
    return random.Random(0).sample(passages, count)


def make_queries(passages: list[str], count: int, seed: int) -> list[tuple[str, int]]:
    """Ten words drawn from a passage, kept in order, with that passage's number as the right answer."""
    rng, queries = random.Random(seed), {}
    while len(queries) < count:
        number = rng.randrange(len(passages))
        words = re.findall(r"\b[A-Za-z]{2,}\b", passages[number])
        if len(words) >= 2 * QUERY_WORDS:
            chosen = sorted(rng.sample(range(len(words)), QUERY_WORDS))
            queries[" ".join(words[at] for at in chosen).lower()] = number
    return list(queries.items())


def _cut(text: str) -> Iterator[str]:
    words: list[str] = []
    for paragraph in re.split(r"\n\s*\n", text.replace("\0", " ")):
        # Rules and table borders are not words, and each of their characters would be a token.
        words += [word for word in paragraph.split() if re.search(r"[^\W_]", word)]
        if len(words) >= MIN_WORDS:
            yield " ".join(words[:MAX_WORDS])
            words = []
