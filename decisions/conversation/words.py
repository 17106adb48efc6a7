"""Words, stems and sentences, by regular expressions alone, so that the rule layer stays fast."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import Stemmer

from decisions.conversation import lexicon

# Scripts written without spaces: each character counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
WORD = re.compile(rf"[{_UNSPACED}]|{_LETTER}+(?:'{_LETTER}+)?(?:\+\+|#)?")
# The same for plain ASCII, in a third of the time.
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)?(?:\+\+|#)?")
_CLITIC = re.compile(r"'(?:s|m|re|ve|ll|d)$")
_SENTENCE_BREAK = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Dr|St|vs|Ms|Jr|No)\.)(?<!\be\.g\.)(?<!\bi\.e\.)\s+|(?<=[。！？])|\n+"
)
_LABEL = re.compile(r"(?:question|instructions?|task|request|q)\s*:", re.IGNORECASE)
_OPENERS = lexicon.PLEASANTRIES | {"and", "but", "so", "also", "now", "then", "well", "actually"}

_FILLER = lexicon.NO_CONTENT | lexicon.PLEASANTRIES
_REQUEST_OPENERS = lexicon.QUESTION_WORDS | {"can", "could"}

_stemmer = Stemmer.Stemmer("english")
_stemmer_lock = threading.Lock()


def fold(text: str) -> str:
    """Lower the case, and give look-alike characters one spelling."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).replace("’", "'").casefold()


def words_of(text: str) -> list[str]:
    return _ASCII_WORD.findall(text.lower()) if text.isascii() else WORD.findall(fold(text))


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(word))


def bare(word: str) -> str:
    """Drop a clitic: "what's" gives "what"."""
    return _CLITIC.sub("", word) if "'" in word else word


def content_words(words: Iterable[str]) -> list[str]:
    """Keep the words that say what a text is about."""
    return [plain for word in words if (plain := bare(word)) not in lexicon.NO_CONTENT]


def has_substance(text: str) -> bool:
    """Whether a text holds more than greetings and filler."""
    return any(bare(word) not in _FILLER for word in words_of(text[:400]))


def sentences_of(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_BREAK.split(text) if (sentence := part.strip())]


def opening_word(text: str) -> str:
    """The first word that is not a greeting or a connective."""
    return next((bare(word) for word in words_of(text[:80]) if word not in _OPENERS), "")


def is_question(text: str) -> bool:
    opening = opening_word(text)
    return "?" in text or "？" in text or opening in lexicon.QUESTION_WORDS or opening in lexicon.AUXILIARIES


def is_request(text: str) -> bool:
    """Whether a sentence or a short paragraph asks for something."""
    return (
        text.rstrip().endswith(("?", "？"))
        or opening_word(text) in lexicon.IMPERATIVES
        or (opening_word(text) in _REQUEST_OPENERS and not text.endswith("."))
        or bool(_LABEL.match(text))
    )


def clip(text: str, limit: int) -> str:
    """Cut to at most `limit` characters, at a word boundary where there is one."""
    if len(text) <= limit:
        return text
    return text[: limit + 1].rsplit(" ", 1)[0][:limit]
