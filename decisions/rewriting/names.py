"""Names in earlier messages and tool output, found by their capitals, since answers are too long to tag."""

import re

from decisions.conversation import lexicon
from decisions.conversation.history import Exchange
from decisions.conversation.words import words_of

REACH = 2000
_LEAD = 400
_CAPITALISED = r"[A-ZÀ-Þ][\w+#&-]*(?:\.\w+)*"
_NAME = re.compile(rf"\b{_CAPITALISED}(?: (?:(?:of|the|of the|de|van|von) )?{_CAPITALISED}| \d+\w*\b)*")
_NAMING_FIELD = re.compile(r"""["'](?:name|title|product|product_name)["']\s*:\s*["']([^"'\n]{2,80})["']""")
_LIST_ITEM = re.compile(
    r"(?:^[ \t]*[-*•]|(?:^|(?<=\s))\d{1,2}[.)])[ \t]+\**([^\n:(*,.–—]{2,60})", re.MULTILINE
)
_NOT_NAMES = (
    lexicon.NO_CONTENT
    | lexicon.PLEASANTRIES
    | lexicon.IMPERATIVES
    | lexicon.word_set("try unfortunately however following")
)
_MONTHS = lexicon.word_set(
    "january february march april may june july august september october november december"
)


def names_in(text: str) -> list[str]:
    """Runs of capitalised words, leaving out dates and words that only start a sentence."""
    names = []
    for match in _NAME.finditer(text):
        words = match[0].split()
        starts_sentence = not text[: match.start()].rstrip(" *\"'")[-1:].strip(".!?\n")
        while words and (words[0].lower() in _NOT_NAMES or words[0].lower() in _MONTHS or words[0].isdigit()):
            words, starts_sentence = words[1:], False
        follows = text[match.end() : match.end() + 5]
        if len(words) > 1 or (words and (not starts_sentence or follows.startswith((" is ", " was ")))):
            names.append(" ".join(words))
    return names


def full_name(name: str, exchanges: tuple[Exchange, ...]) -> str:
    """Give "Marie Curie" for "Curie", if the conversation has the longer name."""
    words = set(name.lower().split())
    texts = [*(exchange.user for exchange in exchanges), *(exchange.assistant for exchange in exchanges)]
    for text in (text[:REACH] for text in texts if name.split()[-1] in text[:REACH]):
        for candidate in names_in(text):
            parts = candidate.lower().split()
            if words == set(parts):
                return name
            # "York" is not short for "Duke of York".
            if words < set(parts) and len(parts) <= 3 and "of" not in parts:
                return candidate
    return name


def new_names(exchange: Exchange, text: str) -> list[str]:
    """The names in a reply that its question did not have."""
    asked = set(words_of(exchange.user[:REACH]))
    return [name for name in dict.fromkeys(names_in(text)) if not asked.issuperset(words_of(name))]


def name_in_answer(exchange: Exchange) -> str:
    """The first thing that the assistant, or else a tool, named."""
    fields = _NAMING_FIELD.findall(exchange.tool_output[:REACH])
    spoken = [name for name in fields if name in exchange.assistant]
    in_answer, in_output = (
        new_names(exchange, t[:_LEAD]) for t in (exchange.assistant, exchange.tool_output)
    )
    return next(iter([*spoken, *in_answer, *fields, *in_output]), "")


def named_form(noun: str, exchanges: tuple[Exchange, ...]) -> str:
    """Give "Harlow merger" or "album Night Ferry" for a bare noun, if the conversation names one."""
    for exchange in reversed(exchanges):
        for text in (exchange.assistant[:REACH], exchange.user[:REACH]):
            lowered = text.lower()
            for name in names_in(text) if noun in lowered else ():
                if name.lower().endswith(f" {noun}"):
                    return name
                if f"{name.lower()} {noun}" in lowered:
                    return f"{name} {noun}"
                if any(
                    f"{noun}{link}{name.lower()}" in lowered for link in (" ", ", ", ' "', ', "', " called ")
                ):
                    return f"{noun} {name}"
    return ""


def list_items(answer: str) -> list[str]:
    return [item.split(" - ")[0].strip() for item in _LIST_ITEM.findall(answer[: 2 * REACH])]


def offered_items(exchange: Exchange) -> list[str]:
    """The things that an answer enumerates, for "the second one"."""
    options = (
        list_items(exchange.assistant),
        new_names(exchange, exchange.assistant[:REACH]),
        _NAMING_FIELD.findall(exchange.tool_output[: 10 * REACH]),
    )
    return next((found for found in options if len(found) > 1), [])


def was_answered(words: str, exchanges: tuple[Exchange, ...]) -> bool:
    """Whether the assistant brought these words up."""
    words = words.lower()
    return any(words in exchange.assistant[: 2 * REACH].lower() for exchange in exchanges)
