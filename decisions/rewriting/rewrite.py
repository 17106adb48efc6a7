"""Makes a follow-up stand alone, with no LLM."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from decisions.conversation import lexicon
from decisions.conversation.history import Exchange
from decisions.conversation.language import FOREIGN_WORDS, is_foreign
from decisions.conversation.pasted import error_line, split_prompt
from decisions.conversation.turn import Turn
from decisions.conversation.words import clip, has_substance, is_question, is_request, words_of
from decisions.rewriting.tagging import Tagger, Token, guessed_tags, model_tags
from decisions.rewriting.terms import keywords
from decisions.rewriting.topics import (
    Topic,
    full_name,
    listed_items,
    subject_of_text,
    topics_of,
    was_answered,
)
from decisions.rewriting.utterance import PERSONAL, PLURAL, Utterance, read_utterance

MAX_QUERY_CHARACTERS = 800
_TOPICS_CONSIDERED = 4
# Under this cosine with the conversation, "the router" is a new subject and not a part of the old one.
_RELATED = 0.15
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
_FOREIGN_FOLLOW_UP = re.compile(
    r"^\W*(?:(?:und|et|y|e|en|och|og|а|и)\b|那|では)|\b(?:er|sie|ihn|davon|dazu|dafür|il|elle|ils|ça|cela|eso|"
    r"ello|él|ella|su|sus|isso|ele|ela|esso|он|она|оно|они|его|её|это)\b(?<!-il)|[它他她呢]|それ|その|그것",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Rewrite:
    query: str
    is_follow_up: bool = False


def rewrite(turn: Turn, tagger: Tagger = model_tags, similarity: float | None = None) -> Rewrite:
    """Carry the conversation's subject into the ask, unless the ask has a subject of its own.

    `similarity`, the ask's cosine with the conversation, settles the cases that grammar leaves open.
    """
    exchanges = turn.substantial_exchanges
    if is_foreign(turn.ask):
        result = _rewrite_foreign(turn.ask, exchanges)
    elif turn.pasted:
        result = _rewrite_with_text(read_utterance(turn.ask, tagger), turn.pasted)
    elif _answers_the_assistant(turn):
        previous = Turn(exchanges[-1].user, exchanges[:-1])
        result = Rewrite(f"{rewrite(previous, guessed_tags).query} {turn.ask}", is_follow_up=True)
    else:
        is_related = similarity is None or similarity >= _RELATED
        result = _rewrite_follow_up(read_utterance(turn.ask, tagger), exchanges, tagger, is_related)
    return Rewrite(clip(result.query.strip() or turn.ask, MAX_QUERY_CHARACTERS), result.is_follow_up)


def _answers_the_assistant(turn: Turn) -> bool:
    """Whether the ask fills in what the assistant asked for: "Which model?" "The K9"."""
    question, exchanges = turn.assistant_question, turn.substantial_exchanges
    return (
        bool(question and exchanges and exchanges[-1] is turn.exchanges[-1])
        and len(exchanges[-1].assistant) < 300
        and not {"else", "like", "want"}.intersection(words_of(question))
        and has_substance(turn.ask)
        and len(turn.ask.split()) <= 10
        and not (is_question(turn.ask) or is_request(turn.ask))
    )


def _rewrite_with_text(utterance: Utterance, pasted: str) -> Rewrite:
    stands_alone = utterance.own_subject and utterance.own_subject.is_name and not error_line(pasted)
    subject = None if stands_alone else subject_of_text(pasted)
    return Rewrite(f"{utterance.text} {subject.text}" if subject else utterance.text)


def _rewrite_foreign(ask: str, exchanges: tuple[Exchange, ...]) -> Rewrite:
    """With no tagger for the language, add the keywords of the last question that stood alone."""

    def leans_back(text: str) -> bool:
        return len(words_of(text)) <= 10 and bool(_FOREIGN_FOLLOW_UP.search(text))

    asks = [split_prompt(exchange.user).ask for exchange in exchanges]
    if not asks or not leans_back(ask):
        return Rewrite(ask)
    earlier = next((text for text in reversed(asks) if not leans_back(text)), asks[0])
    carried = keywords(earlier, FOREIGN_WORDS | lexicon.NO_CONTENT)[:2]
    return Rewrite(" ".join([ask, *carried]), is_follow_up=True)


def _rewrite_follow_up(
    utterance: Utterance, exchanges: tuple[Exchange, ...], tagger: Tagger, is_related: bool
) -> Rewrite:
    text = utterance.text
    if not exchanges or utterance.changes_subject:
        return Rewrite(text)
    if picked := _pick_from_list(text, exchanges):
        return Rewrite(picked, is_follow_up=True)
    if utterance.is_fragment and (swapped := _swap_into_previous(utterance, exchanges, tagger)):
        return Rewrite(swapped, is_follow_up=True)
    topics = topics_of(exchanges, tagger)
    if utterance.pronoun:
        topic = _antecedent(utterance.pronoun, (topic for topic in topics if not topic.is_in(text)))
        return Rewrite(_replace_pronoun(text, utterance.pronoun, topic) if topic else text, is_follow_up=True)
    subject = utterance.own_subject
    if subject and subject.is_name and (name := full_name(subject.text, exchanges)) != subject.text:
        return Rewrite(text.replace(subject.text, name, 1), is_follow_up=True)
    is_open = _needs_a_subject(utterance, exchanges, is_related)
    if not is_open and not (subject and was_answered(subject.text, exchanges)):
        return Rewrite(text)
    setting = _setting(topics)
    if not is_open:
        # Something that an answer about a person or a body brought up belongs with them: an album, a law.
        assert subject is not None
        setting = [
            topic for topic in setting[-1:] if topic.may_be_person and not utterance.introduces(subject)
        ]
    if not setting or any(topic.is_in(text) for topic in setting):
        return Rewrite(text, is_follow_up=True)
    wider = [topic.text for topic in setting[1:] if not topic.is_in(setting[0].text)]
    return Rewrite(" ".join([_attach(utterance, setting[0]), *wider]), is_follow_up=True)


def _needs_a_subject(utterance: Utterance, exchanges: tuple[Exchange, ...], is_related: bool) -> bool:
    subject = utterance.own_subject
    if utterance.points_back or not utterance.subjects:
        return True
    if subject is None:
        known = any(was_answered(phrase.head.text, exchanges) for phrase in utterance.subjects)
        return is_related or known or utterance.is_narrative or utterance.is_fragment
    if utterance.is_fragment:
        return not subject.is_name or bool(subject.preposition)
    if utterance.has_gap:
        return is_related or utterance.is_narrative
    if utterance.introduces(subject) or utterance.is_personal or utterance.is_about(subject):
        return utterance.is_narrative and not subject.is_name and subject.determiner in {"a", "an"}
    return not subject.is_name and (is_related or utterance.is_narrative)


def _setting(topics: Iterator[Topic]) -> list[Topic]:
    """The conversation's subject, after a name that has just come up inside it."""
    setting: list[Topic] = []
    for topic in topics:
        if not topic.is_passing:
            return [*setting[:1], topic]
        if topic.is_name and not topic.answers_who:
            setting.append(topic)
    return setting[:1]


def _pick_from_list(text: str, exchanges: tuple[Exchange, ...]) -> str:
    reference = _ORDINAL.search(text)
    if reference is None:
        return ""
    word = (reference[1] or reference[2] or "").lower()
    position = _POSITIONS[word] if word else int(reference[3]) - 1
    for exchange in reversed(exchanges[-3:]):
        if (items := listed_items(exchange)) and position < len(items):
            return f"{text[: reference.start()]}{items[position]}{text[reference.end() :]}"
    return ""


def _swap_into_previous(fragment: Utterance, exchanges: tuple[Exchange, ...], tagger: Tagger) -> str:
    """After "What is the weather in Paris?", read "and in Rome?" as the same question about Rome."""
    if fragment.pronoun or len(fragment.phrases) != 1 or not fragment.phrases[0].is_name:
        return ""
    new = fragment.phrases[0]
    before = rewrite(Turn(exchanges[-1].user, exchanges[:-1][-3:]), tagger).query
    previous = read_utterance(before, tagger)
    names = [phrase for phrase in previous.phrases if phrase.is_name]
    alike = [phrase for phrase in names if phrase.preposition == new.preposition]
    if new.preposition and not alike:
        return f"{previous.text.rstrip('?.! ')} {fragment.text}"
    if not names:
        return ""
    old = (alike if new.preposition else names)[-1]
    return f"{previous.text[: old.start]}{fragment.text[new.start : new.end]}{previous.text[old.end :]}"


def _antecedent(pronoun: Token, topics: Iterator[Topic]) -> Topic | None:
    """The newest subject that agrees with the pronoun, or else the newest."""
    newest = next(topics, None)
    if newest is None:
        return None
    for topic in chain([newest], islice(topics, _TOPICS_CONSIDERED)):
        if pronoun.lower in PERSONAL:
            agrees = topic.may_be_person and (" " in topic.text or topic.answers_who or not topic.is_passing)
        elif pronoun.lower in PLURAL:
            agrees = topic.is_plural or (topic.is_name and not topic.is_passing)
        else:
            agrees = not topic.answers_who and (topic.is_name or not topic.is_plural)
        if agrees:
            return topic
    return newest


def _replace_pronoun(text: str, pronoun: Token, topic: Topic) -> str:
    before, after = text[: pronoun.start], text[pronoun.end :]
    after = re.sub(r"^ ones?\b", "", after)
    owns = pronoun.lower in {"its", "their", "his"} or pronoun.tag == "PRP$"
    ending = ("'" if topic.text.endswith("s") else "'s") if owns else ""
    return f"{before}{topic.mention}{ending}{after}"


def _attach(utterance: Utterance, topic: Topic) -> str:
    text = utterance.text
    for phrase in utterance.phrases:
        # "the tent" becomes "the Fernline 200 tent".
        if not phrase.is_name and set(words_of(phrase.text)) <= set(words_of(topic.text)):
            return f"{text[: phrase.start]}{topic.mention}{text[phrase.end :]}"
    for phrase in utterance.phrases:
        if (
            phrase.determiner in {"the", ""}
            and not text[phrase.end :].strip(" ?.!")
            and not phrase.preposition
        ):
            lead = text[: phrase.end].removeprefix("the ") if utterance.is_fragment else text[: phrase.end]
            if phrase.determiner or phrase.is_aspect:
                return f"{lead} of {topic.mention}{'' if utterance.is_fragment else text[phrase.end :]}"
    return f"{text} {topic.text}"
