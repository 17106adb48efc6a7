"""How close a prompt is in meaning to the conversation."""

from atlas.inference.embedding import get_embedder
from decisions.conversation.pasted import split_prompt
from decisions.conversation.turn import Turn
from decisions.conversation.words import clip

# The model's time grows with the text, and an exchange shows its subject in its first words.
_QUESTION_CHARACTERS = 70
_EXCERPT_CHARACTERS = 130


def semantic_similarity(turn: Turn) -> float:
    """The cosine, from 0 to 1, of the ask with the start of the last exchange or of a supplied text."""
    if turn.substantial_exchanges:
        last = turn.substantial_exchanges[-1]
        question = clip(split_prompt(last.user).ask, _QUESTION_CHARACTERS)
        excerpt = f"{question} {(last.assistant or last.tool_output)[:_EXCERPT_CHARACTERS]}"
    elif turn.documents:
        excerpt = turn.documents[0]
    else:
        return 0.0
    embed = get_embedder().embed_query
    cosine = float(embed(turn.ask) @ embed(clip(excerpt, _EXCERPT_CHARACTERS).strip()))
    return min(1.0, max(0.0, cosine))
