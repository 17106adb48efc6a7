"""Translates `/chat`'s reply and events into completions and their chunks."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from atlas.api.json import dump_json
from decisions.chat.service import Event
from decisions.turn.replies import ChatReply
from integrations.openai_chat.request import CompletionRequest
from integrations.openai_chat.sources import list_sources

_CHARS_A_TOKEN = 4


def completion(request: CompletionRequest, reply: ChatReply) -> dict[str, Any]:
    message = {"role": "assistant", "content": reply["response"] + _ending(request, reply), "refusal": None}
    return {
        **_envelope("chat.completion", request, reply["id"]),
        "choices": [
            {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(reply)}
        ],
        "usage": _usage(request, reply),
        "atlas": _details(request, reply),
    }


def completion_chunks(request: CompletionRequest, events: Iterable[Event]) -> Iterator[bytes]:
    envelope: dict[str, Any] = {}

    def chunk(delta: dict[str, str], finish_reason: str | None = None, **extra: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        return _frame({**envelope, "choices": [choice], **extra})

    for name, data in events:
        if name == "retrieval":
            envelope = _envelope("chat.completion.chunk", request, data["id"])
            yield chunk({"role": "assistant", "content": ""})
        elif name == "delta":
            yield chunk({"content": data["text"]})
        elif name == "error":
            yield _frame({"error": {**data["error"], "type": "server_error", "param": None}})
        elif name == "done":
            if ending := _ending(request, data):
                yield chunk({"content": ending})
            yield chunk({}, _finish_reason(data), atlas=_details(request, data))
            if request.streams_usage:
                yield _frame({**envelope, "choices": [], "usage": _usage(request, data)})
    yield b"data: [DONE]\n\n"


def _frame(data: dict[str, Any]) -> bytes:
    return b"data: %s\n\n" % dump_json(data)


def _envelope(kind: str, request: CompletionRequest, reply_id: str) -> dict[str, Any]:
    return {"id": reply_id, "object": kind, "created": int(time.time()), "model": request.model}


def _ending(request: CompletionRequest, reply: ChatReply) -> str:
    return list_sources(reply["response"], reply["citations"]) if request.lists_sources else ""


def _finish_reason(reply: ChatReply) -> str:
    return "length" if any(warning["code"] == "answer_truncated" for warning in reply["warnings"]) else "stop"


def _usage(request: CompletionRequest, reply: ChatReply) -> dict[str, int]:
    """An estimate from the lengths of the texts, since an answer may involve no language model at all."""
    asked, answered = (
        -(-chars // _CHARS_A_TOKEN) for chars in (request.prompt_chars, len(reply["response"]))
    )
    return {"prompt_tokens": asked, "completion_tokens": answered, "total_tokens": asked + answered}


def _details(request: CompletionRequest, reply: ChatReply) -> dict[str, Any]:
    details = {name: value for name, value in reply.items() if name != "response"}
    return {**details, "warnings": [*request.warnings, *reply["warnings"]]}
