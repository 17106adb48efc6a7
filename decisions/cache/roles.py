"""Whether the words that two questions share play the same parts in both."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from decisions.cache.reading import Term, meaning_of

# In a longer text, prepositions and order no longer say which word belongs to which, so no word may move.
MAX_TERMS_TO_REORDER = 8
_CONFLICTS = {
    frozenset(pair.split("/"))
    for pair in ("from/to", "from/for", "to/in", "for/about", "by/for", "by/to", "by/about", "by/in", "by/")
}
_CONJUNCTIONS = ("and", "or")
# "The structure of the heart" is "the heart's structure", and "hotels in Rome" are "Rome hotels".
_ATTRIBUTIVE = ("of", "for", "in")
# "The best book" and "which book is best" ask the same. Negations have a check of their own.
_MOVE_FREELY = (meaning_of("best"), "not")


class Shared(NamedTuple):
    first: Term
    second: Term
    # Its place in the second question.
    place: int


def roles_agree(first: Sequence[Term], second: Sequence[Term]) -> bool:
    is_short = sum(not term.is_light for term in first) <= MAX_TERMS_TO_REORDER
    shared = _align(first, second, skip_uneven=is_short)
    if any(_conflict(one.first.role, one.second.role) for one in shared):
        return False
    return all(
        is_short and _may_swap(left, right, shared[start + 1 : end])
        for (start, left), (end, right) in combinations(enumerate(shared), 2)
        if left.place > right.place
    )


def _align(first: Sequence[Term], second: Sequence[Term], *, skip_uneven: bool) -> list[Shared]:
    """Pair each meaning's occurrences in order. If one question repeats it, that pairing is a guess."""
    places = defaultdict(list)
    for place, term in enumerate(second):
        places[term.meaning].append(place)
    free = set(_MOVE_FREELY)
    if skip_uneven:
        free |= _repeated_in_a_list(first) & _repeated_in_a_list(second)
    for meaning, count in Counter(term.meaning for term in first).items():
        if meaning in free or (skip_uneven and count != len(places[meaning])):
            places[meaning].clear()
    pairs = [(term, places[term.meaning].pop(0)) for term in first if places[term.meaning]]
    return [Shared(term, second[at], at) for term, at in pairs if not (term.is_light and second[at].is_light)]


def _repeated_in_a_list(terms: Sequence[Term]) -> set[str]:
    """In "real gas and ideal gas", either "gas" may be paired with either."""
    return {
        one.meaning
        for one, other in combinations(terms, 2)
        if one.meaning == other.meaning and other.phrase == one.phrase + 1 and other.role in _CONJUNCTIONS
    }


def _conflict(one: str, other: str) -> bool:
    return one != other and ("than" in (one, other) or frozenset((one, other)) in _CONFLICTS)


def _is_adverb(term: Term) -> bool:
    return term.word in (
        "online",
        "fast",
        "now",
        "today",
        "again",
        "together",
        "first",
        "permanently",
        "daily",
    )


def _may_swap(left: Shared, right: Shared, between: Sequence[Shared]) -> bool:
    """`left` comes before `right` in the first question, and after it in the second."""
    # Two words that trade places around a third trade roles: who bit whom.
    if any(right.place < middle.place < left.place for middle in between):
        return False
    was_apart, is_apart = left.first.phrase != right.first.phrase, left.second.phrase != right.second.phrase
    if was_apart and is_apart:
        are_listed = right.first.role in _CONJUNCTIONS and left.second.role in _CONJUNCTIONS
        have_traded = left.first.role == right.second.role and right.first.role == left.second.role
        return are_listed or not have_traded
    if not was_apart and not is_apart:
        return _is_adverb(left.first) or _is_adverb(right.first)
    if was_apart:
        return right.first.role in _ATTRIBUTIVE and right.first.role != left.first.role
    return left.second.role in _ATTRIBUTIVE and left.second.role != right.second.role
