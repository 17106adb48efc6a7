"""A list of sources at the end of an answer. Chat interfaces show the text and drop fields they do not know."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from decisions.chat.service import cited_numbers
from decisions.turn.replies import Citation

_HEADING = "\n\nSources:\n"
_MARKUP = re.compile(r"[\\`*\[\]<>]|(?<![^\W_])_|_(?![^\W_])")


def list_sources(answer: str, citations: Sequence[Citation]) -> str:
    cited = cited_numbers(answer)
    lines = [_describe(citation) for citation in citations if citation["n"] in cited]
    return _HEADING + "\n".join(lines) if lines else ""


def without_sources(answer: str) -> str:
    """When an answer comes back as history, its sources' titles must not pass for things already said."""
    text, heading, listed = answer.rpartition(_HEADING)
    return text if heading and listed.startswith("- [") else answer


def _describe(citation: Citation) -> str:
    label = _as_text(citation["title"] or citation["document_id"])
    if (url := citation["url"] or "").startswith(("http://", "https://")):
        label = f"[{label}]({quote(url, safe=':/?#@!$&*+,;=%~')})"
    elif citation["title"]:
        label += f" ({_as_text(citation['document_id'])})"
    return f"- [{citation['n']}] {label}" + (f", page {citation['page']}" if citation["page"] else "")


def _as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split())[:200])
