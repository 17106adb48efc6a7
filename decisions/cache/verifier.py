"""Decides whether two questions that lie close in meaning ask for the same thing."""

from decisions.conversation.language import is_foreign
from decisions.conversation.words import words_of

MAX_CHARS = 600


def can_be_verified(question: str) -> bool:
    return len(question) <= MAX_CHARS and not is_foreign(question)


def find_difference(earlier: str, asked: str, cosine: float) -> str | None:
    """Name the check that the pair fails, or give None if the earlier results may be served."""
    return None if words_of(earlier) == words_of(asked) else "wording"
