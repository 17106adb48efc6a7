"""Finds the things of a kind that a conversation has named: the albums behind "that album" or "other albums"."""

import re
from collections.abc import Iterator

from decisions.conversation import lexicon
from decisions.conversation.history import Exchange
from decisions.conversation.pasted import split_prompt
from decisions.conversation.words import stem, words_of
from decisions.rewriting.names import REACH, answer_names, is_part_of, list_items, mentions, names_in

_SYNONYMS = [
    frozenset(map(stem, words.split()))
    for words in (
        "film movie",
        "song single hit track",
        "book novel",
        "award prize honor honour medal",
        "show series",
        "company firm",
        "team club",
        "band group",
    )
]
# A name that ends in one of these says what it is.
_KINDS_IN_NAMES = frozenset(
    map(stem, lexicon.word_set("award prize chart records pictures studios university school festival"))
)
# "which early", "her first": the words that lead up to the noun which a question seeks.
_MODIFIERS = rf"(?:(?!(?:{'|'.join(sorted(lexicon.FUNCTION_WORDS - {'most'}))}) )\w+ ){{0,3}}"
_SEEKING = re.compile(
    r"(?:\b(?:what|which|any|other|another|some|recommend an?|suggest an?)|^(?:did|does|has) .* an?|"
    r"^(?:what|who)(?: is| was| are| were|'s) (?:the names? of |one of |some of )?(?:the|an?|his|her|their|its|.*'s)) "
    rf"{_MODIFIERS}$"
)
_OPENING = r"(?:[Tt]he |A )?[\"“*]*$"
_JUST_BEFORE = re.compile(rf"\b([a-z]+)(?:[,:]? | \(){_OPENING}")
_CALLED = re.compile(
    rf"\b([a-z]+),? (?:called|named|titled|entitled|was|is|including|such as|like) {_OPENING}"
)
_JUST_AFTER = re.compile(r"[\"”*]* ([a-z]+)\b")
_QUESTION_WORDS_READ = 40


def _words_for(noun: str) -> frozenset[str]:
    """The stems of a noun and of its everyday synonyms."""
    return next((group for group in _SYNONYMS if stem(noun) in group), frozenset({stem(noun)}))


def instances_of(noun: str, exchanges: tuple[Exchange, ...], subject: str) -> Iterator[list[str]]:
    """The names of that kind in each exchange that has some, newest first, leaving out the subject's own."""
    kind = _words_for(noun)
    for exchange in reversed(exchanges):
        ask = split_prompt(exchange.user).ask
        found = [*_labelled(kind, exchange.assistant[:REACH]), *_labelled(kind, ask)]
        if _asks_for(kind, ask) and (not found or len(list_items(exchange.assistant)) > 1):
            found = [name for name in answer_names(exchange) if not _is_another_kind(name, kind)]
        if found := [name for name in dict.fromkeys(found) if not is_part_of(name, subject)]:
            yield found


def _labelled(kind: frozenset[str], text: str) -> list[str]:
    """Names that the text itself says are of the kind: "Harlow Prize", "the album Night Ferry"."""
    if kind.isdisjoint(map(stem, words_of(text))):
        return []
    return [
        name for name in names_in(text) if any(stem(noun.lower()) in kind for noun in _labels(name, text))
    ]


def _labels(name: str, text: str) -> Iterator[str]:
    """The words in and around a name that may say what it is."""
    if " " in name:
        yield name.split(" of ")[0].split()[-1]
        yield name.split()[-1]
    for before, after in mentions(name, text):
        for found in (_JUST_BEFORE.search(before), _CALLED.search(before), _JUST_AFTER.match(after)):
            if found:
                yield found[1]


def _is_another_kind(name: str, kind: frozenset[str]) -> bool:
    last = stem(name.split()[-1].lower())
    return last in _KINDS_IN_NAMES and last not in kind


def _asks_for(kind: frozenset[str], ask: str) -> bool:
    """Whether a question seeks things of the kind, as against asking about one that is known."""
    words = words_of(ask)[:_QUESTION_WORDS_READ]
    return any(
        _SEEKING.search(" ".join([*words[:index], ""]))
        and words[index + 1 :] not in (["about"], ["like"], ["for"])
        for index, word in enumerate(words)
        if stem(word) in kind
    )
