"""The parts of Gemini's wire format that its two SDKs share."""

from collections.abc import Iterable, Iterator
from typing import Any

from atlas.llm import errors
from atlas.llm.messages import Completion, LLMRequest

_ORDINARY_ENDINGS = {"", "FINISH_REASON_UNSPECIFIED", "STOP", "MAX_TOKENS"}


def to_contents(request: LLMRequest) -> list[Any]:
    earlier = [
        {"role": "model" if message.role == "assistant" else "user", "parts": [{"text": text}]}
        for message in request.history
        if (text := message.text)
    ]
    images = [
        {"inline_data": {"mime_type": image.media_type, "data": image.data}} for image in request.images
    ]
    return [*earlier, {"role": "user", "parts": [{"text": request.user}, *images]}]


def to_generation_config(request: LLMRequest) -> dict[str, Any]:
    config: dict[str, Any] = {
        "max_output_tokens": request.max_tokens,
        "temperature": request.temperature,
    }
    if request.json_schema is not None:
        config["response_mime_type"] = "application/json"
    return config


def read_response(response: Any) -> Completion:
    """Read a reply or a streamed piece. The SDKs' own `.text` hides why a reply is empty."""
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        raise errors.blocked()
    if not response.candidates:
        return Completion("")
    ending = _ending(response)
    if ending not in _ORDINARY_ENDINGS:
        raise errors.blocked()
    content = response.candidates[0].content
    parts = (content.parts if content else None) or ()
    text = "".join(part.text or "" for part in parts if not getattr(part, "thought", False))
    return Completion(text, truncated=ending == "MAX_TOKENS")


def read_stream(responses: Iterable[Any]) -> Iterator[Completion]:
    finished = False
    for response in responses:
        yield read_response(response)
        finished = finished or _ending(response) in {"STOP", "MAX_TOKENS"}
    if not finished:
        raise errors.cut_short()


def _ending(response: Any) -> str:
    if not response.candidates:
        return ""
    return getattr(response.candidates[0].finish_reason, "name", "")
