"""Reads a question as the verifier compares it: its type, its tense, and its terms with their roles."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from decisions.cache.question_types import question_types
from decisions.cache.respelling import respell
from decisions.cache.vocabulary import EMPTY, LABELLED, LIGHT, NEGATIONS, NUMBERS, ROLES, SYNONYMS
from decisions.conversation.lexicon import AUXILIARIES
from decisions.conversation.words import stem

# Identifiers, signed numbers and flags stay whole, and each symbol is a token: C++, v4.2, -5, --force, *.
_TOKEN = re.compile(
    r"(?:(?<![\w)])-(?=\d))?\w+(?:(?:[./:@]|(?<=\d)[-,](?=\d))\w+)*(?:\+\+|#)?|(?<=\s)--?\w+|[^\w\s\"'`“”‘()\[\]{}-]"
)
_PAUSES = frozenset(",.;:?!…—–")
_METHODS = frozenset({"way", "method", "technique", "tip", "strategy"})
_PRAISE = frozenset({"good", "best", "great", "easy", "easiest", "simple", "simplest"})
_BRITISH_ISE = re.compile(r"(?<=\w{4})is(?=(?:e[drs]?|ers|ing|ations?)$)")
_BRITISH_OUR = re.compile(r"(?<=\w{3})our(?=(?:s|ed|ing|al|able|hoods?)?$)")
_YEAR = re.compile(r"1\d{3}|20\d\d")
_TENSES = {
    "was": "past",
    "were": "past",
    "did": "past",
    "will": "future",
    "is": "present",
    "are": "present",
    "does": "present",
}
_BEFORE_A_MONTH = frozenset({"in", "of", "on", "by", "until", "from", "to", "since", "for", "last", "next"})


@dataclass(frozen=True, slots=True)
class Term:
    word: str
    # Equal for a word's inflections and synonyms.
    meaning: str
    # Whether the other question may lack it.
    is_light: bool
    is_name: bool
    # The preposition or conjunction that opens its phrase, and the phrase's place in the question.
    role: str
    phrase: int


@dataclass(frozen=True, slots=True)
class Reading:
    text: str
    kinds: frozenset[str]
    tense: str | None
    terms: tuple[Term, ...]


@lru_cache(maxsize=1024)
def read_question(question: str) -> Reading:
    text = respell(question)
    tokens = _TOKEN.findall(text)
    # In a heading or a shout, capitals say nothing about names.
    if not any(token.islower() and len(token) > 3 for token in tokens) and sum(map(str.islower, tokens)) < 2:
        tokens = [token.lower() if token.istitle() or text.isupper() else token for token in tokens]
    words = [token.casefold() for token in tokens]
    return Reading(question, question_types(" ".join(words)), _tense(words), tuple(_terms(tokens, words)))


def _tense(words: list[str]) -> str | None:
    """The opening's tense, unless a year or "ever" says when."""
    if "ever" in words or any(_YEAR.fullmatch(word) for word in words):
        return None
    return next((_TENSES[word] for word in words[:4] if word in _TENSES), None)


def _terms(tokens: list[str], words: list[str]) -> Iterator[Term]:
    role, phrase = "", 0
    for at, (token, word) in enumerate(zip(tokens, words, strict=True)):
        before, after = words[at - 1] if at else ".", words[at + 1] if at + 1 < len(words) else "."
        is_name = _is_name(token, before, after)
        if word in _PAUSES:
            role, phrase = "", phrase + 1
        elif word in NEGATIONS:
            yield Term(token, "not", False, False, role, phrase)
        elif word in ROLES and not is_name and after not in _PAUSES:
            role, phrase = ROLES[word], phrase + 1
        elif word in EMPTY or word in ROLES:
            if is_name:
                yield Term(token, word, False, True, role, phrase)
            elif word in AUXILIARIES or word in ("that", "which", "who", "if", "when", "how", "what", "i"):
                role, phrase = "", phrase + 1
        else:
            is_capitalised = token != word and before not in _PAUSES
            is_light = _base(word, LIGHT) is not None or (
                word in _PRAISE and _base(after, _METHODS) is not None
            )
            yield Term(token, meaning_of(word), is_light and not is_capitalised, is_capitalised, role, phrase)


def _is_name(token: str, before: str, after: str) -> bool:
    """Whether a word of grammar is used as a name: IT, the WHO, vitamin a, in may."""
    word = token.casefold()
    if word in ("a", "i"):
        return before in LABELLED or after in _PAUSES or (token == "A" and before not in _PAUSES)
    if word == "may":
        return before in _BEFORE_A_MONTH or before[0].isdigit() or after[0].isdigit()
    if word in ("am", "one"):
        return before[0].isdigit() or before in LABELLED or before == "than"
    return word in ("it", "us", "who", "can", "will", "mine", "well") and (
        token.isupper() or before in ("the", "a", "an", "my")
    )


def meaning_of(word: str) -> str:
    if word in NUMBERS or not (word.isalpha() or word in SYNONYMS):
        return NUMBERS.get(word, word)
    base = _base(word, SYNONYMS)
    return f"={SYNONYMS[base]}" if base else stem(_american(word))


def _american(word: str) -> str:
    return _BRITISH_OUR.sub("or", _BRITISH_ISE.sub("iz", word))


def _base(word: str, listed: frozenset[str] | dict[str, str]) -> str | None:
    """The listed word that this one is an inflection of."""
    forms = [word]
    for ending, replacements in (
        ("ies", "y"),
        ("ied", "y"),
        ("es", ""),
        ("s", ""),
        ("ed", "e"),
        ("ing", "e"),
    ):
        if word.endswith(ending) and len(root := word.removesuffix(ending)) > 1:
            forms += [root + replacements, root, root[:-1] if root[-1] == root[-2] else root]
    return next((form for form in forms if form in listed), None)
