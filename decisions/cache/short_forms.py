"""Finds one word of a question written as several in the other: "frontend" and "front end", or an acronym."""

from dataclasses import replace

from decisions.cache.reading import Reading, Term, meaning_of

# Two letters stand for too many things.
MIN_INITIALS = 3
MAX_WORDS = 5


def align_short_forms(first: Reading, second: Reading) -> tuple[Reading, Reading]:
    return _contract(first, second), _contract(second, first)


def _contract(reading: Reading, other: Reading) -> Reading:
    """Put a word that only the other question has in the place of the words that spell it."""
    own, theirs = ({term.meaning for term in one.terms} for one in (reading, other))
    wanted = {term.meaning: term for term in other.terms if term.meaning not in own and term.word.isalpha()}
    terms = list(reading.terms)
    for start in range(len(terms) if wanted else 0):
        for end in range(start + 2, min(start + MAX_WORDS, len(terms)) + 1):
            run = terms[start:end]
            # Shared words are accounted for already, and "not able" is not "notable".
            if any(term.meaning in theirs or term.word.lower() in ("no", "not") for term in run):
                break
            if word := _spelt_by(run, wanted):
                terms[start:end] = [replace(word, role=run[0].role, phrase=run[0].phrase)]
                break
    return replace(reading, terms=tuple(terms))


def _spelt_by(run: list[Term], wanted: dict[str, Term]) -> Term | None:
    words = [term.word.casefold() for term in run]
    if len(words) < MIN_INITIALS:
        return wanted.get(meaning_of("".join(words))) if run[0].phrase == run[1].phrase else None
    # Only capitals tell an acronym from a word that the initials spell by chance.
    initials = "".join(word[0] for word in words).upper()
    return next((term for term in wanted.values() if term.word == initials), None)
