"""Decides whether two questions that lie close in meaning ask for the same thing.

Vectors barely move when a name, a number or a direction changes, so every check here reads the words.
"""

import re

from decisions.cache.leftovers import judge_leftovers
from decisions.cache.reading import Reading, read_question
from decisions.cache.roles import roles_agree
from decisions.cache.short_forms import align_short_forms
from decisions.conversation.language import is_foreign

# The sentence model reads only the start of a longer text.
MAX_CHARS = 600
_SLASHED = re.compile(r"\b(\w+) ?/ ?(\w+)")
_PERSON = re.compile(r"(?<!tell )(?<!show )(?<!give )\b(?:i|me|my|you|your)\b")


def can_be_verified(question: str) -> bool:
    """The checks know English alone. Other questions are matched on their wording."""
    return len(question) <= MAX_CHARS and not is_foreign(question)


def find_difference(earlier: str, asked: str, cosine: float) -> str | None:
    """Name the check that the pair fails, or give None if the earlier results may be served."""
    first, second = align_short_forms(read_question(earlier), read_question(asked))
    if _numbers(first) != _numbers(second):
        return "numbers"
    if _negated(first) != _negated(second):
        return "negation"
    if not first.kinds & second.kinds:
        return "question type"
    if first.tense and second.tense and first.tense != second.tense:
        return "tense"
    if not roles_agree(first.terms, second.terms):
        return "roles"
    if _trade_persons(earlier, asked) or _invert_a_ratio(earlier, asked):
        return "roles"
    return judge_leftovers(first, second, cosine)


def _numbers(reading: Reading) -> set[str]:
    return {term.meaning for term in reading.terms if any(map(str.isdigit, term.meaning))}


def _negated(reading: Reading) -> list[str]:
    """What each negation applies to: the last word of its phrase."""
    heads = {term.phrase: term.meaning for term in reading.terms if not term.is_light}
    return sorted(heads[term.phrase] for term in reading.terms if term.meaning == "not")


def _invert_a_ratio(*questions: str) -> bool:
    """A slash is read as "or", whose sides may swap. Those of "EUR/USD" may not."""
    first, second = (set(_SLASHED.findall(question.lower())) for question in questions)
    return any((under, over) in second for over, under in first - second)


def _trade_persons(*questions: str) -> bool:
    """Whether "my" became "your", or "I" and "you" changed places. "How do you" may still be "how do I"."""
    first, second = (" ".join(_PERSON.findall(question.lower())) for question in questions)
    return {first, second} in ({"my", "your"}, {"i you", "you me"})
