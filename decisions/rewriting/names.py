"""Names in earlier messages and tool output, found by their capitals, since answers are too long to tag."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from decisions.conversation import lexicon
from decisions.conversation.history import Exchange
from decisions.conversation.words import bare, words_of

REACH = 2000
_LEAD = 400
_CONTEXT = 50
_POSSESSIVE = ("'s", "’s")
# The full stop of "vitamin C. It helps" ends a sentence, where that of "Robert F. Kennedy" does not.
_INITIAL = r"(?:[A-Z]|Dr|Mrs?|Ms|St)\. (?!(?:A|The|Th[ie]\w\w?|That|It|Its|In|If|He|She|You|We|For)\b)"
_CAPITALISED = rf"(?:{_INITIAL}|[OD]['’]){{0,3}}[A-ZÀ-Þ][\w+#&-]*(?:\.\w+)*"
# Quotation marks and bold type show where a title ends, whatever small words it holds.
_TITLE = r"""(?:["“]|\*\*)(?P<title>[A-Z0-9][^"“”*\n:.,]{0,50}(?<! ))[.,]?(?:["”]|\*\*(?!:))"""
_NAME = re.compile(
    rf"{_TITLE}|\b{_CAPITALISED}(?: (?:(?:of|the|of the|de|van|von|&) )?{_CAPITALISED}| \d+\w*\b)*"
)
# What follows a word at the start of a sentence when that word is a name: "Oslo is", "Islands charted".
_AFTER_A_NAME = re.compile(r" (?:is|was|became|won|sold|[a-z]{3,}ed)\b| \(\d")
# These have capitals and name nothing: "Grammy-winning", "Swedish".
_ADJECTIVE = re.compile(
    r"\w+-[a-z]+(?:ed|ing)|(?:North |South )?(?:Americ|Europe|Afric|Asi|Australi|Canadi|Indi|Germ|Itali|Russi)an|"
    r"British|English|Irish|Scottish|Spanish|Swedish|Polish|French|Dutch|Swiss|Greek|Chinese|Japanese"
)
_NAMING_FIELD = re.compile(r"""["'](?:name|title|product|product_name)["']\s*:\s*["']([^"'\n]{2,80})["']""")
_LIST_ITEM = re.compile(
    r"(?:^[ \t]*[-*•]|(?:^|(?<=\s))\d{1,2}[.)])[ \t]+\**([^\n:(*,.–—]{2,60})", re.MULTILINE
)
# A name after one of these is a circumstance of the answer, and not the answer.
_CIRCUMSTANCE = re.compile(
    r"\b(?:by|with|as|at|on|from|opposite|alongside|under|through|via|during|after|before) (?:the )?$"
)
_NO_ANSWER = re.compile(
    r"(?:(?:I['’]m sorry|sorry|unfortunately),? (?:but )?)?I (?:do not|don['’]t|cannot|can['’]t|could not|couldn['’]t) "
    r"(?:know|find|have|tell|say|answer)\b[^.]*\.?$",
    re.IGNORECASE,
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
    """Marked titles and runs of capitalised words, leaving out dates and words that only start a sentence."""
    names: list[str] = []
    for match in _NAME.finditer(text):
        if title := match["title"]:
            names.extend([title] if _is_title(title) else names_in(title))
            continue
        words = match[0].split()
        starts_sentence = not text[: match.start()].rstrip(" *\"'")[-1:].strip(".!?\n")
        # Inside a sentence a capital is meant, so "Little Shop of Horrors" keeps its first word.
        common = _NOT_NAMES if starts_sentence or len(words) == 1 else {"the", "i", "of"}
        while words and (words[0].lower() in common or words[0].lower() in _MONTHS or words[0].isdigit()):
            words, starts_sentence = words[1:], False
        is_lone = len(words) == 1 and starts_sentence and text.strip(" .,") != words[0]
        name = " ".join(words)
        if (
            name
            and not _ADJECTIVE.fullmatch(name)
            and (not is_lone or _AFTER_A_NAME.match(text, match.end()))
        ):
            names.append(name)
    return names


def _is_title(text: str) -> bool:
    """Tell a title from quoted speech, which has words in lower case that a title would not."""
    return all(not word.islower() or word in lexicon.FUNCTION_WORDS for word in text.split())


def full_name(name: str, exchanges: tuple[Exchange, ...]) -> str:
    """Give "Marie Curie" for "Curie", if the conversation has the longer name."""
    words = _keys(name)
    texts = [*(exchange.user for exchange in exchanges), *(exchange.assistant for exchange in exchanges)]
    for text in (text[:REACH] for text in texts if name.split()[-1][:3].lower() in text[:REACH].lower()):
        for candidate in names_in(text):
            parts = _keys(candidate)
            if words == parts:
                return name
            # "York" is not short for "Duke of York".
            if words and words < parts and len(candidate.split()) <= 3 and "of" not in parts:
                return candidate
    return name


def new_names(exchange: Exchange, text: str) -> list[str]:
    """The names in a reply that its question did not have."""
    asked = set(words_of(exchange.user[:REACH]))
    return [name for name in dict.fromkeys(names_in(text)) if not asked.issuperset(words_of(name))]


def answer_names(exchange: Exchange) -> list[str]:
    """The names that an answer gives in reply, without those of who, where or whose."""
    if len(items := list_items(exchange.assistant)) > 1:
        return items
    text = exchange.assistant[:_LEAD]
    names, titles = [], []
    for name in new_names(exchange, text):
        before, _, after = text.partition(name)
        if not _CIRCUMSTANCE.search(before) and not after.startswith(_POSSESSIVE):
            names.append(name)
            titles += [name] if before.endswith(('"', "“", "*")) else []
    return titles or names


def mentions(name: str, text: str) -> Iterator[tuple[str, str]]:
    """The few words before and after each use of a name, other than as an owner."""
    parts = text.split(name)
    for before, after in pairwise(parts):
        if not after.startswith(_POSSESSIVE):
            yield before[-_CONTEXT:], after[:_CONTEXT]


def is_part_of(name: str, whole: str) -> bool:
    """Whether every word of a name is in a longer one, whatever its case, accents or ending."""
    return _keys(name) <= _keys(whole)


def _keys(name: str) -> set[str]:
    plain = name if name.isascii() else re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", name))
    return {bare(word).removesuffix("s") for word in words_of(plain)} - {"the"}


def name_in_answer(exchange: Exchange) -> str:
    """The first thing that the assistant, or else a tool, named."""
    fields = _NAMING_FIELD.findall(exchange.tool_output[:REACH])
    spoken = [name for name in fields if name in exchange.assistant]
    in_answer, in_output = (
        new_names(exchange, t[:_LEAD]) for t in (exchange.assistant, exchange.tool_output)
    )
    return next(iter([*spoken, *in_answer, *fields, *in_output]), "")


def join_names(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def list_items(answer: str) -> list[str]:
    items = (item.split(" - ")[0].strip() for item in _LIST_ITEM.findall(answer[: 2 * REACH]))
    return [item for item in items if item]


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


def is_informative(exchange: Exchange) -> bool:
    """Whether the assistant answered, as against saying that it could not."""
    return bool(exchange.assistant) and not _NO_ANSWER.match(exchange.assistant)
