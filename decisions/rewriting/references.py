"""Replaces words that point back at the conversation. Each function gives the new text, or "" if none does."""

import re
from itertools import islice

from decisions.conversation import lexicon
from decisions.conversation.pasted import split_prompt
from decisions.conversation.words import content_words, words_of
from decisions.rewriting.names import REACH, full_name, name_in_answer, named_form, offered_items
from decisions.rewriting.tagging import Token
from decisions.rewriting.topics import Thread, Topic
from decisions.rewriting.utterance import PERSONAL, PLURAL, Utterance

_TOPICS_CONSIDERED = 5
_FEMININE = lexicon.word_set("she her hers")
_POSITIONS = {
    "first": 0,
    "former": 0,
    "second": 1,
    "third": 2,
    "fourth": 3,
    "fifth": 4,
    "last": -1,
    "latter": -1,
}
_ORDINAL = re.compile(
    rf"\bthe (?:({'|'.join(_POSITIONS)}) (?:one|option|item|suggestion|result)\b|(former|latter)\b)|"
    r"\b(?:option|number|item) ([1-9])\b",
    re.IGNORECASE,
)
_THAT_TIME = re.compile(
    r"\b(?:(?:during|at|in|around) (?:this|that) (?:time(?: period)?|period|year)|(?<!is )that year|back then)\b",
    re.IGNORECASE,
)
_YEARS = re.compile(r"\b(?:1\d|20)\d\d(?:s|[-–]\d{2,4})?\b")
_SEQUEL = re.compile(r"\b(after|before) (?:this|that)\W*$|\b(next|afterwards?)\W*$", re.IGNORECASE)
_DOING = re.compile(r"\bdo $", re.IGNORECASE)
_ASKS_FOR_AMOUNT = re.compile(
    r"\bhow (?:much|many|long|far|big|heavy|tall|high|fast|old|often)\b|\b(?:price|cost|fee|weight|size|rate)\b",
    re.IGNORECASE,
)
_MODEL_NUMBER = re.compile(
    r"(?<=[a-z] )[A-Z]\w* \d+\b|\b[A-Z]\w* \d+(?= (?:costs|weighs|takes|lasts|holds)\b)"
)
_AMOUNT = re.compile(
    r"[$€£¥]\d+(?:[.,]\d+)*|(?<![\w.-])\d+(?:[.,]\d+)*(?:(?: to |[-–])\d+)?"
    r"(?: ?[%€]| (?!(?:is|and|or|of|in|has)\b)(?:working |business )?[a-z]{1,10}\b)"
)


def resolve_ordinal(utterance: Utterance, thread: Thread) -> str:
    """Name "the second one"."""
    text = utterance.text
    reference = _ORDINAL.search(text)
    if reference is None:
        return ""
    word = (reference[1] or reference[2] or "").lower()
    position = _POSITIONS[word] if word else int(reference[3]) - 1
    for exchange in reversed(thread.exchanges[-3:]):
        if (items := offered_items(exchange)) and position < len(items):
            return _splice(text, *reference.span(), items[position])
    return ""


def resolve_time(utterance: Utterance, thread: Thread) -> str:
    """Date "at that time", and say what "next" follows."""
    text = utterance.text
    if reference := _THAT_TIME.search(text):
        for exchange in reversed(thread.exchanges):
            if years := _YEARS.search(f"{exchange.user[:REACH]} {exchange.assistant[:REACH]}"):
                return _splice(text, *reference.span(), f"in {years[0]}")
    elif (reference := _SEQUEL.search(text)) and utterance.is_narrative:
        event = name_in_answer(thread.exchanges[-1])
        if event and not (thread.main and Topic(event).is_in(thread.main.text)):
            return _splice(text, *reference.span(), f"{reference[1] or 'after'} {event}?")
    return ""


def resolve_noun(utterance: Utterance, thread: Thread) -> str:
    """After an answer about "the Harlow merger", that is what "the merger" means, and "Curie" is Marie Curie."""
    for phrase in utterance.subjects:
        if phrase.is_name:
            if (name := full_name(phrase.name, thread.exchanges)) != phrase.name:
                return utterance.text.replace(phrase.name, name, 1)
        elif phrase.determiner in {"the", "this", "that"} and len(phrase.tokens) == 1:
            is_main = thread.main and phrase.text in words_of(thread.main.text)
            if not is_main and (named := named_form(phrase.text, thread.exchanges)):
                return _splice(utterance.text, phrase.start, phrase.end, f"the {named}")
    return ""


def resolve_task(utterance: Utterance, thread: Thread) -> str:
    """After "How do I reset my password?", "that" is the resetting, and not the password."""
    text, pronoun = utterance.text, utterance.pronoun
    if pronoun is None or pronoun.lower not in {"it", "this", "that"} or not (task := thread.task):
        return ""
    if doing := _DOING.search(text, 0, pronoun.start):
        return _splice(text, doing.start(), pronoun.end, task)
    # In a report such as "it says token expired", no noun of the question fits.
    is_report = pronoun.start == 0
    return f"{text} {task}" if is_report or pronoun.lower != "it" else ""


def resolve_amount(utterance: Utterance, thread: Thread) -> str:
    """After an answer that gives a quantity, the "that" of "Is that a lot?" is the quantity."""
    pronoun, last = utterance.pronoun, thread.exchanges[-1]
    if pronoun is None or pronoun.lower not in {"this", "that"}:
        return ""
    ask = split_prompt(last.user).ask
    if not _ASKS_FOR_AMOUNT.search(ask) or utterance.tokens[0].lower not in {"is", "was", "why"}:
        return ""
    # A number after a capital belongs to a name: "the Fernline 200 tent".
    unnamed = _MODEL_NUMBER.sub("", last.assistant[:REACH])
    if (amount := _AMOUNT.search(unnamed)) is None:
        return ""
    subject = [thread.main.text] if thread.main else []
    measures = [word for word in content_words(words_of(ask)) if not Topic(word).is_in(" ".join(subject))]
    return " ".join([_splice(utterance.text, pronoun.start, pronoun.end, amount[0]), *subject, *measures[:3]])


def resolve_pronoun(utterance: Utterance, thread: Thread) -> str:
    text, pronoun = utterance.text, utterance.pronoun
    if pronoun is None:
        return ""
    topics = (topic for topic in thread if not topic.is_in(text))
    newest = topic = next(topics, None)
    if newest and not _agrees(pronoun, newest, thread):
        others = islice(topics, _TOPICS_CONSIDERED)
        topic = next((other for other in others if _agrees(pronoun, other, thread)), newest)
    if topic is None:
        return text
    # Better "he" and the subject beside it than a thing in a person's place.
    if pronoun.lower in PERSONAL and topic.article:
        return f"{text} {topic.text}"
    # Someone who has been "she" is not "it": that is something of theirs which has just come up.
    is_someone = topic == thread.main and topic.is_proper and thread.has_used(PERSONAL)
    if is_someone and pronoun.lower not in PERSONAL | PLURAL:
        thing = name_in_answer(thread.exchanges[-1])
        return (
            _replace_pronoun(text, pronoun, Topic(thing))
            if thing and not Topic(thing).is_in(topic.text)
            else text
        )
    return _replace_pronoun(text, pronoun, topic)


def _agrees(pronoun: Token, topic: Topic, thread: Thread) -> bool:
    if pronoun.lower in PERSONAL:
        if topic.is_thing:
            return False
        if not topic.is_passing:
            has_holder = thread.has_used(PERSONAL) and any(t.is_introduced and t.is_proper for t in thread)
            return topic.is_proper and (topic.is_introduced or not has_holder)
        # A passing name takes over "she" only while nobody else has it.
        alike = _FEMININE if pronoun.lower in _FEMININE else PERSONAL - _FEMININE
        if thread.main and thread.main.is_proper and thread.has_used(alike):
            return (
                topic.is_proper and topic.answers_who and topic.is_in(thread.exchanges[-1].assistant[:REACH])
            )
        return topic.is_proper and (topic.answers_who or " " in topic.text)
    if pronoun.lower in PLURAL:
        # A band or a firm that has been "they" stays so.
        if topic.is_passing and thread.main and thread.main.is_proper and thread.has_used(PLURAL):
            return False
        return topic.is_name if not topic.is_passing and topic.is_proper else topic.is_plural
    return not topic.answers_who and (topic.is_name or not topic.is_plural)


def _replace_pronoun(text: str, pronoun: Token, topic: Topic) -> str:
    after = re.sub(r"^ ones?\b", "", text[pronoun.end :])
    after = re.sub(r"^['’]s\b", " is", re.sub(r"^['’]re\b", " are", after))
    owned = words_of(after)[:1]
    owns = pronoun.lower in {"its", "their", "his"} or (
        pronoun.tag == "PRP$" and bool(owned) and owned[0] not in lexicon.PREPOSITIONS
    )
    ending = ("'" if topic.text.endswith("s") else "'s") if owns else ""
    return f"{text[: pronoun.start]}{topic.mention}{ending}{after}"


def _splice(text: str, start: int, end: int, words: str) -> str:
    return f"{text[:start]}{words}{text[end:]}"
