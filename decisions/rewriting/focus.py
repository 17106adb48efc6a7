"""What has just come up inside a conversation's subject: an album of the singer, a rival of the firm."""

from decisions.conversation import lexicon
from decisions.conversation.history import Exchange
from decisions.conversation.pasted import split_prompt
from decisions.conversation.words import words_of
from decisions.rewriting.names import answer_names, is_informative, is_part_of, list_items, new_names
from decisions.rewriting.phrases import Phrase
from decisions.rewriting.topics import Thread, Topic
from decisions.rewriting.utterance import Utterance, read_utterance

_EXCHANGES_SEARCHED = 4
# In a longer answer, the first names are seldom the point.
_BRIEF_CHARACTERS = 300
_THING_PRONOUNS = lexicon.word_set("it its this that")
_ASKS_FOR_PEOPLE = lexicon.word_set("who whom anyone anybody")
_BEFORE_THINGS = lexicon.word_set("the a an in at on near album song film book")
_DEFINITE = lexicon.word_set("the his her their 's ’s")


def just_told(thread: Thread) -> list[str]:
    """The names that the last answer gave, if it was brief."""
    return _told(thread, thread.exchanges[-1])


def people_in_focus(thread: Thread) -> list[str]:
    """The people besides the subject whom the last question named, or else its answer."""
    last = thread.exchanges[-1]
    question = _question(thread, last)
    asked = [
        phrase.text
        for phrase in _beside_subject(thread, question)
        if phrase.name == phrase.text and not phrase.determiner and phrase.preposition in {"", "with"}
    ]
    names = new_names(last, last.assistant[:_BRIEF_CHARACTERS])
    if _ASKS_FOR_PEOPLE.isdisjoint(words_of(question.text)):
        names = [name for name in names if _looks_like_a_person(name, last.assistant)]
    return [name for name in [*asked, *names] if not is_part_of(name, thread.subject)]


def group_in_focus(thread: Thread) -> str:
    """A plural name with an article in the last answer: "the Harbour Lights"."""
    last = thread.exchanges[-1]
    lead = last.assistant[:_BRIEF_CHARACTERS]
    plurals = (name for name in new_names(last, lead) if name.endswith("s") and len(name.split()) <= 3)
    return next((name for name in plurals if f"the {name}" in lead or f"The {name}" in lead), "")


def thing_in_focus(thread: Thread) -> Topic | None:
    """What "it" means when it cannot mean the subject: the thing last asked about, or else last named."""
    for exchange in reversed(thread.on_subject[-_EXCHANGES_SEARCHED:]):
        question = _question(thread, exchange)
        if _keeps_focus(question):
            continue
        asked = _beside_subject(thread, question)
        if named := next((phrase for phrase in asked if phrase.is_name), None):
            return Topic(named.text, "the" if named.determiner == "the" else "", is_name=True)
        if asked and question.introduces(asked[0]) and len(asked) > 1 and asked[1].preposition == "of":
            return Topic(question.text[asked[0].start : asked[1].end])
        if told := _told(thread, exchange):
            return Topic(told[0], is_name=True)
        if thing := next((p for p in asked if p.determiner in _DEFINITE and not p.is_plural), None):
            return Topic(thing.text, "the")
        if is_informative(exchange):
            break
    return None


def has_turned_to_a_thing(thread: Thread) -> bool:
    """Whether the user has asked about something besides the subject: "their first album", not "their age"."""
    questions = (
        _question(thread, exchange) for exchange in reversed(thread.on_subject[-_EXCHANGES_SEARCHED:])
    )
    latest = next((question for question in questions if not _keeps_focus(question)), None)
    return bool(latest and _beside_subject(thread, latest))


def _keeps_focus(question: Utterance) -> bool:
    """A question about "it" leaves the focus where it was, unless it asks for something else."""
    words = set(words_of(question.text))
    return bool(words & _THING_PRONOUNS) and not words & {"else", "other"}


def _looks_like_a_person(name: str, text: str) -> bool:
    """Two words with no article, and none that would place something there."""
    before = words_of(text.partition(name)[0])[-1:]
    return len(name.split()) == 2 and name.replace(" ", "").isalpha() and _BEFORE_THINGS.isdisjoint(before)


def _question(thread: Thread, exchange: Exchange) -> Utterance:
    return read_utterance(split_prompt(exchange.user).ask, thread.tagger)


def _beside_subject(thread: Thread, question: Utterance) -> list[Phrase]:
    return [
        phrase for phrase in question.subjects if not is_part_of(phrase.name or phrase.text, thread.subject)
    ]


def _told(thread: Thread, exchange: Exchange) -> list[str]:
    if len(exchange.assistant) > _BRIEF_CHARACTERS or len(list_items(exchange.assistant)) > 1:
        return []
    return [name for name in answer_names(exchange) if not is_part_of(name, thread.subject)]
