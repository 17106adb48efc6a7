"""What a conversation is about, newest subject first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from decisions.conversation import lexicon
from decisions.conversation.history import Exchange
from decisions.conversation.pasted import error_line, split_prompt
from decisions.conversation.words import clip, has_substance, is_question, is_request, stem, words_of
from decisions.rewriting.phrases import Phrase
from decisions.rewriting.tagging import Tagger, guessed_tags
from decisions.rewriting.terms import keywords
from decisions.rewriting.utterance import Utterance, read_utterance

_CAPITALISED = r"[A-Z][\w+#&-]*(?:\.\w+)*"
_NAME = re.compile(rf"\b{_CAPITALISED}(?: (?:(?:of|the|of the|de|van|von) )?{_CAPITALISED}| \d+\w*\b)*")
_NAMING_FIELD = re.compile(r"""["'](?:name|title|product|product_name)["']\s*:\s*["']([^"'\n]{2,80})["']""")
_LIST_ITEM = re.compile(
    r"(?:^[ \t]*[-*•]|(?:^|(?<=\s))\d{1,2}[.)])[ \t]+\**([^\n:(*,.–—]{2,60})", re.MULTILINE
)
# Requests whose answer names the thing that the next message will call "it".
_ASKS_WHO = re.compile(r"[Ww]ho\b(?! (?:is|was|are|were) (?:the )?[A-Z]\w+(?: [A-Z]\w+)*\W*$)")
_SEEKS_A_NAME = re.compile(
    r"^which\b|\b(?:recommend|suggest|find (?:me|an?)|look(?:ing)? (?:for|up)|the best|cheapest|largest|"
    r"biggest|tallest|capital of|i need an?|what did i)\b",
    re.IGNORECASE,
)
_ANSWER_REACH = 2000
_NOT_NAMES = lexicon.NO_CONTENT | lexicon.PLEASANTRIES | lexicon.IMPERATIVES | {"try", "unfortunately"}


@dataclass(frozen=True, slots=True)
class Topic:
    text: str
    article: str = ""
    is_name: bool = False
    is_plural: bool = False
    # A passing topic came up inside a larger one, which later messages may return to.
    is_passing: bool = False
    answers_who: bool = False

    @property
    def mention(self) -> str:
        return f"{self.article} {self.text}".strip()

    def is_in(self, text: str) -> bool:
        own = {stem(word) for word in words_of(self.text) if word not in lexicon.FUNCTION_WORDS}
        return own <= {stem(word) for word in words_of(text)}

    @property
    def may_be_person(self) -> bool:
        words = self.text.split(" (")[0].split()
        return self.is_name and not self.article and words[-1][0].isupper() and not words[-1].isupper()


def topics_of(exchanges: tuple[Exchange, ...], tagger: Tagger) -> Iterator[Topic]:
    """Yield subjects lazily, so that usually only one earlier message has to be tagged."""
    is_current = True
    for index in reversed(range(len(exchanges))):
        ask = split_prompt(exchanges[index].user).ask
        # The guess finds pronouns as well as the model does, and a message with one sets no subject.
        if index and read_utterance(ask, guessed_tags).pronoun:
            continue
        for topic in _topics_in(exchanges[index], exchanges[:index], tagger):
            if is_current or not topic.is_passing:
                yield topic
        is_current = False


def _topics_in(exchange: Exchange, earlier: tuple[Exchange, ...], tagger: Tagger) -> Iterator[Topic]:
    ask, pasted = split_prompt(exchange.user)
    topic = _topic_of(ask, tagger, earlier) if has_substance(ask) else None
    is_named = bool(topic and topic.is_name)
    if _ASKS_WHO.match(ask):
        if name := _name_in_answer(exchange):
            yield Topic(name, is_name=True, is_passing=True, answers_who=True)
    elif not ask or _SEEKS_A_NAME.search(ask) or (exchange.tool_output and not is_named):
        is_passing = bool(earlier) and not exchange.tool_output and not topic
        if name := _name_in_answer(exchange):
            yield Topic(name, is_name=True, is_passing=is_passing)
    if pasted and not is_named and (subject := subject_of_text(pasted)):
        yield subject
    if topic:
        yield topic


def _topic_of(ask: str, tagger: Tagger, earlier: tuple[Exchange, ...]) -> Topic | None:
    if not earlier and _is_heading(ask):
        return Topic(ask.strip(" ."), is_name=ask[0].isupper(), is_plural=ask.endswith("s"))
    utterance = read_utterance(ask, tagger)
    is_fresh = not earlier or utterance.changes_subject
    phrase = utterance.own_subject
    if phrase is None and is_fresh:
        phrase = max(utterance.subjects or utterance.phrases, key=lambda p: len(p.tokens), default=None)
    if phrase is None:
        return Topic(found[0]) if is_fresh and (found := keywords(ask)) else None
    text = _with_partner(utterance, phrase)
    if phrase.is_name and text == phrase.text:
        text = full_name(text, earlier)
    article = "the" if phrase.determiner == "the" else ""
    is_passing = not is_fresh and _is_passing(utterance, phrase, earlier)
    if is_passing and not utterance.is_about(phrase):
        return None
    return Topic(text, article, phrase.is_name, phrase.is_plural or " and " in text, is_passing)


def _is_passing(utterance: Utterance, phrase: Phrase, earlier: tuple[Exchange, ...]) -> bool:
    if utterance.has_gap:
        return True
    if utterance.introduces(phrase) or utterance.is_personal:
        return False
    if utterance.is_fragment:
        return not phrase.is_name or bool(phrase.preposition)
    if not phrase.is_name and utterance.is_narrative:
        return True
    return not utterance.is_about(phrase) or was_answered(phrase.text, earlier)


def was_answered(words: str, exchanges: tuple[Exchange, ...]) -> bool:
    """Whether the assistant brought these words up."""
    words = words.lower()
    return any(words in exchange.assistant[: 2 * _ANSWER_REACH].lower() for exchange in exchanges)


def _is_heading(ask: str) -> bool:
    """A few words typed as into a search box, which are a subject as they stand."""
    words = words_of(ask)
    personal = {"i", "i'm", "my", "me", "we", "you"}.intersection(words)
    is_title = ask.istitle() and not ask.endswith("?")
    return len(words) <= 7 and not personal and (is_title or not (is_question(ask) or is_request(ask)))


def _with_partner(utterance: Utterance, phrase: Phrase) -> str:
    """Keep "X and Y" and "X of Y" together."""
    for other in utterance.subjects:
        link = utterance.text[phrase.end : other.start].strip()
        if other.start > phrase.end and link in {"and", "or", "vs", "versus", "of"}:
            return utterance.text[phrase.tokens[0].start : other.end]
    return phrase.text


def names_in(text: str) -> list[str]:
    """Runs of capitalised words, leaving out words that only start a sentence."""
    names = []
    for match in _NAME.finditer(text):
        words = match[0].split()
        starts_sentence = not text[: match.start()].rstrip(" *\"'")[-1:].strip(".!?\n")
        while words and words[0].lower() in _NOT_NAMES:
            words, starts_sentence = words[1:], False
        follows = text[match.end() : match.end() + 5]
        if len(words) > 1 or (words and (not starts_sentence or follows.startswith((" is ", " was ")))):
            names.append(" ".join(words))
    return names


def full_name(name: str, exchanges: tuple[Exchange, ...]) -> str:
    """Give "Marie Curie" for "Curie", if the user has written the longer name."""
    words = set(name.split())
    for exchange in exchanges:
        for candidate in names_in(exchange.user[:_ANSWER_REACH]):
            if words < set(candidate.split()):
                return candidate
    return name


def _name_in_answer(exchange: Exchange) -> str:
    asked = set(words_of(exchange.user[:_ANSWER_REACH]))
    output = exchange.tool_output[:_ANSWER_REACH]
    fields = _NAMING_FIELD.findall(output)
    spoken = [name for name in fields if name in exchange.assistant]
    candidates = [*spoken, *names_in(exchange.assistant[:400]), *fields, *names_in(output[:400])]
    return next((name for name in candidates if not asked.issuperset(words_of(name))), "")


def listed_items(exchange: Exchange) -> list[str]:
    """The things that an answer enumerates, for "the second one"."""
    answer = exchange.assistant[: 2 * _ANSWER_REACH]
    items = [item.split(" - ")[0].strip() for item in _LIST_ITEM.findall(answer)]
    asked = set(words_of(exchange.user[:_ANSWER_REACH]))
    names = [name for name in dict.fromkeys(names_in(answer)) if not asked.issuperset(words_of(name))]
    options = (items, names, _NAMING_FIELD.findall(exchange.tool_output[: 10 * _ANSWER_REACH]))
    return next((found for found in options if len(found) > 1), [])


def subject_of_text(text: str) -> Topic | None:
    """What a pasted text is about: its error message, or else its leading names and keywords."""
    if error := error_line(text):
        return Topic(error)
    excerpt = clip(text, _ANSWER_REACH)
    found = list(dict.fromkeys([*names_in(excerpt)[:2], *keywords(excerpt)]))[:3]
    return Topic(", ".join(found)) if found else None
