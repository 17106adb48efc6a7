"""Reads a history, in any of the shapes that clients send, as a list of exchanges."""

from dataclasses import dataclass, field
from typing import Any

from atlas.errors import InvalidInput, suggest
from atlas.text import clean_text
from decisions.conversation.words import has_substance

MAX_MESSAGES = 10_000
# Only the first exchange and the latest ones are read, so a long history costs no more than a short one.
RECENT_EXCHANGES = 10
_OPENING_EXCHANGES = 4

_SPEAKERS = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
    "system": None,
    "developer": None,
}
# Items of OpenAI's Responses API that have a type and no role.
_TOOL_ITEMS = {"function_call", "function_call_output", "reasoning", "web_search_call", "file_search_call"}
_SHAPE = 'Expected {"user", "assistant"} or a chat message with "role" and "content".'


@dataclass(frozen=True, slots=True)
class Exchange:
    """A user's message, the assistant's reply, and what tools returned in between."""

    user: str = ""
    assistant: str = ""
    tool_output: str = ""


@dataclass(slots=True)
class _Draft:
    user: list[str] = field(default_factory=list)
    assistant: list[str] = field(default_factory=list)
    tool: list[str] = field(default_factory=list)

    def finish(self) -> Exchange:
        parts = (self.user, self.assistant, self.tool)
        return Exchange(*(clean_text("\n".join(filter(None, texts))).strip() for texts in parts))


def read_history(history: Any) -> tuple[Exchange, ...]:
    """Check every entry, and return the first exchange with the most recent ones."""
    if history is None:
        return ()
    if not isinstance(history, list | tuple):
        raise InvalidInput.in_field("history", "Expected a list.")
    if len(history) > MAX_MESSAGES:
        raise InvalidInput.in_field("history", f"At most {MAX_MESSAGES:,} entries. Send the latest ones.")
    drafts: list[_Draft] = []
    for index, entry in enumerate(history):
        if isinstance(entry, Exchange):
            drafts.append(_Draft([entry.user], [entry.assistant], [entry.tool_output]))
            continue
        try:
            _add_entry(drafts, entry)
        except ValueError as error:
            raise InvalidInput.in_field(f"history.{index}", str(error)) from None
    older, recent = drafts[:-RECENT_EXCHANGES], drafts[-RECENT_EXCHANGES:]
    # The exchange that sets the subject may come after a welcome or a greeting.
    openers = (draft for draft in older[:_OPENING_EXCHANGES] if any(map(has_substance, draft.user)))
    kept = [next(openers, older[0]), *recent] if older else recent
    return tuple(exchange for draft in kept if (exchange := draft.finish()) != Exchange())


def _add_entry(drafts: list[_Draft], entry: Any) -> None:
    if not isinstance(entry, dict):
        raise ValueError(_SHAPE)
    if "role" in entry:
        role = entry["role"]
        if not isinstance(role, str) or role not in _SPEAKERS:
            raise ValueError(f"Unknown role. {suggest(str(role), _SPEAKERS)}")
        speaker, content = _SPEAKERS[role], entry.get("content", entry.get("parts"))
        if speaker == "user" and _is_tool_result(content):
            speaker = "tool"
    elif "assistant" in entry and "user" not in entry:
        speaker, content = "assistant", entry["assistant"]
    elif "user" in entry:
        drafts.append(_Draft([text_of(entry.get("user"))], [text_of(entry.get("assistant"))]))
        return
    elif str(entry.get("type")) in _TOOL_ITEMS:
        speaker, content = "tool", entry.get("output")
    else:
        raise ValueError(_SHAPE)
    if speaker is None:
        return
    if speaker == "user" or not drafts:
        drafts.append(_Draft())
    text = str(content) if speaker == "tool" and isinstance(content, dict) else text_of(content)
    getattr(drafts[-1], speaker).append(text)


def _is_tool_result(content: Any) -> bool:
    # Anthropic's clients send a tool's result as a user message.
    return isinstance(content, list) and all(
        isinstance(part, dict) and part.get("type") == "tool_result" for part in content or [None]
    )


def text_of(content: Any) -> str:
    """The text of a message's content: a string, or a list of parts, of which only text is kept."""
    if isinstance(content, str):
        return content
    if content is None:
        return ""
    if not isinstance(content, list):
        raise ValueError("Expected text or a list of content parts.")
    texts = []
    for part in content:
        if isinstance(part, dict):
            part = text_of(part.get("content")) if part.get("type") == "tool_result" else part.get("text")
        if isinstance(part, str):
            texts.append(part)
    return "\n".join(texts)
