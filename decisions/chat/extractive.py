"""An answer without an LLM: the sources' own sentences that best support the query."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from rank_bm25 import BM25Plus

from atlas.inference.embedding import get_embedder
from decisions.turn.context import Source, cut_at_word
from search.models import Collection
from search.text.analysis import get_analyzer
from search.text.chunking import SENTENCE_END

MAX_SOURCES = 5
MAX_EMBEDDED = 24
MAX_SENTENCES = 3
MAX_SENTENCE_CHARS = 500
# A sentence joins the best one only if it scores at least this share of it.
GOOD_ENOUGH = 0.85
REPEAT_COSINE = 0.92
KEYWORD_WEIGHT = 0.25
SOURCE_RANK_PENALTY = 0.02
# A single line break is only wrapping, unless a list item, a table row or a heading starts after it.
_BLOCK_BREAK = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*•|#]|\d+[.)] ))")
_DECORATION = re.compile(r"^(?:[-*•>]|\d+[.)])\s+|```\w*")
_NO_STATEMENT = re.compile(r"#+ .*|[\W_]*")
# These share a query's words and answer nothing: a table's header, and a few words set apart above plain text.
_HEADER = re.compile(
    r"^\|.*\n(?=\|[ :|]*-[ :|-]*\n\|)|\A(?=.{1,40}\n)[^\W\d]+(?: [^\W\d]+){0,4}\n\n+(?=\S)", re.MULTILINE
)
# A source's own footnote marks would pass for citations.
_FOOTNOTE = re.compile(r"(?:(?<=[\s.,;\]])|^)\[\d+\]|(?<=\w)\[\d+\](?=[.,;]?$)")


@dataclass(frozen=True, slots=True)
class Sentence:
    n: int
    # What it is judged by, and what is quoted. A question brings its answer along, and a heading is not quoted.
    text: str
    quote: str


def supporting_sentences(query: str, sources: Sequence[Source], collection: Collection | None) -> list[str]:
    """Up to three sentences, each with its citation. Those of one source stay in their order."""
    settings = collection or Collection()
    sentences = [
        sentence
        for source in sources[:MAX_SOURCES]
        for sentence in _sentences(source, _names_the_section(query, source, settings.language))
    ]
    if not sentences:
        return []
    keyword = _keyword_scores(query, sentences, settings.language)
    ranks = np.array([sentence.n - 1 for sentence in sentences])
    shortlist = np.argsort(-(keyword - 0.1 * ranks), kind="stable")[:MAX_EMBEDDED]
    embedder = get_embedder(settings.embedding_model)
    vectors = embedder.embed_documents([sentences[at].text for at in shortlist])
    scores = (
        vectors @ embedder.embed_query(query)
        + (KEYWORD_WEIGHT * keyword - SOURCE_RANK_PENALTY * ranks)[shortlist]
    )
    chosen: list[int] = []
    for row in np.argsort(-scores, kind="stable"):
        if len(chosen) == MAX_SENTENCES or (chosen and scores[row] < GOOD_ENOUGH * scores[chosen[0]]):
            break
        sentence = sentences[shortlist[row]]
        quotes = [sentences[shortlist[other]].quote for other in chosen]
        is_quoted = any(sentence.quote in quote or quote in sentence.quote for quote in quotes)
        if not is_quoted and all(vectors[row] @ vectors[other] < REPEAT_COSINE for other in chosen):
            chosen.append(row)
    places = [int(shortlist[row]) for row in chosen]
    leading = [sentences[at].n for at in places]
    places.sort(key=lambda at: (leading.index(sentences[at].n), at))
    return [f"{sentences[at].quote} [{sentences[at].n}]" for at in places]


def _keyword_scores(query: str, sentences: list[Sentence], language: str) -> np.ndarray:
    """BM25 as a share of the best."""
    analyzer = get_analyzer(language)
    documents = [analyzer.terms(sentence.text) or [""] for sentence in sentences]
    scores = BM25Plus(documents, delta=0).get_scores(list(analyzer.query_terms(query)))
    return scores / (scores.max() or 1)


def _names_the_section(query: str, source: Source, language: str) -> bool:
    analyzer = get_analyzer(language)
    heading = set(analyzer.query_terms((source.hit.get("headings") or [""])[-1]))
    return bool(heading) and heading <= set(analyzer.query_terms(query))


def _sentences(source: Source, is_asked_for: bool) -> Iterator[Sentence]:
    texts = [
        cut_at_word(sentence, MAX_SENTENCE_CHARS)
        for block in _BLOCK_BREAK.split(_HEADER.sub("", source.text))
        for sentence in _split(block)
    ]
    for at, (text, following) in enumerate(zip(texts, [*texts[1:], ""], strict=False)):
        quote = f"{text} {following}".strip() if text.endswith(("?", "？", ":")) else text
        yield Sentence(source.n, text, quote)
        # What stands under "How to apply" need not repeat those words.
        if at == 0 and is_asked_for:
            yield Sentence(source.n, f"{source.trail}: {text}", quote)


def _split(block: str) -> Iterator[str]:
    lines = (line for line in block.splitlines() if not _NO_STATEMENT.fullmatch(line.strip()))
    text = _DECORATION.sub("", " ".join(" ".join(lines).split()))
    if text.startswith("|"):
        # A cell means little without the rest of its row.
        yield "; ".join(filter(None, map(str.strip, text.split("|"))))
        return
    start = 0
    for end in [*(match.end() for match in SENTENCE_END.finditer(text)), len(text)]:
        if sentence := " ".join(_FOOTNOTE.sub("", text[start:end]).split()):
            yield sentence
        start = end
