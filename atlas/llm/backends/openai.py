"""Any endpoint that speaks OpenAI's chat completions: Ollama, vLLM, llama.cpp, OpenAI itself."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from atlas.llm import errors
from atlas.llm.config import LLMConfig
from atlas.llm.line import httpx_hook
from atlas.llm.messages import Completion, LLMRequest

# Endpoints differ in which of these they take, and name the one they refuse.
_NEGOTIABLE_FIELDS = ("response_format", "max_tokens", "temperature")


class OpenAIBackend:
    def __init__(self, config: LLMConfig) -> None:
        self._model = config.model
        self._url = f"{config.base_url}/chat/completions"
        headers = {"Authorization": f"Bearer {config.api_key}"} if config.api_key else {}
        self._http = httpx.Client(headers=headers, event_hooks={"response": [httpx_hook]})
        self._refused_fields: frozenset[str] = frozenset()

    def complete(self, request: LLMRequest, timeout: float) -> Completion:
        with self._post(request, timeout, stream=False) as response:
            return _read_choice(json.loads(response.read())["choices"][0], "message")

    def stream(self, request: LLMRequest, timeout: float) -> Iterator[Completion]:
        finished = False
        with self._post(request, timeout, stream=True) as response:
            for data in _event_data(response):
                if data == b"[DONE]":
                    return
                event = json.loads(data)
                if event.get("error"):
                    raise errors.LLMError("llm_unavailable", "The LLM failed in mid-reply.")
                for choice in (event.get("choices") or [])[:1]:
                    yield _read_choice(choice, "delta")
                    finished = finished or bool(choice.get("finish_reason"))
        if not finished:
            raise errors.cut_short()

    @contextmanager
    def _post(self, request: LLMRequest, timeout: float, *, stream: bool) -> Iterator[httpx.Response]:
        refused = self._refused_fields
        try:
            while True:
                body = {**self._body(request, refused), "stream": stream}
                with self._http.stream("POST", self._url, json=body, timeout=timeout) as response:
                    if response.is_success:
                        self._refused_fields = refused
                        yield response
                        return
                    field = _unsupported_field(response, body)
                    if field is None:
                        raise errors.error_for_status(response.status_code)
                    refused |= {field}
        except httpx.TimeoutException as error:
            raise errors.timed_out() from error
        except httpx.TransportError as error:
            raise errors.unreachable() from error

    def _body(self, request: LLMRequest, refused: frozenset[str]) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": request.instructions},
                *({"role": message.role, "content": message.text} for message in request.history),
                {"role": "user", "content": _user_content(request)},
            ],
            "max_completion_tokens" if "max_tokens" in refused else "max_tokens": request.max_tokens,
            "temperature": request.temperature,
        }
        if request.json_schema is not None:
            schema = {"name": "reply", "schema": request.json_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {name: value for name, value in body.items() if name not in refused}


def _unsupported_field(response: httpx.Response, body: dict[str, Any]) -> str | None:
    if response.status_code not in {400, 422}:
        return None
    complaint = response.read().decode(errors="replace").lower()
    # A complaint about a value, such as a token limit that is too high, is not about the field.
    if not any(word in complaint for word in ("support", "unavailable", "unknown", "unrecognized")):
        return None
    return next((name for name in _NEGOTIABLE_FIELDS if name in body and name in complaint), None)


def _event_data(response: httpx.Response) -> Iterator[bytes]:
    # Split as bytes: as text, U+2028 and its like inside a JSON string would end the line too.
    pending = b""
    for chunk in response.iter_bytes():
        *lines, pending = (pending + chunk).split(b"\n")
        yield from (line[5:].strip() for line in lines if line.startswith(b"data:"))


def _user_content(request: LLMRequest) -> str | list[dict[str, Any]]:
    if not request.images:
        return request.user
    urls = (
        f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}" for image in request.images
    )
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"type": "text", "text": request.user}, *images]


def _read_choice(choice: dict[str, Any], key: str) -> Completion:
    message = choice.get(key) or {}
    if choice.get("finish_reason") == "content_filter" or message.get("refusal"):
        raise errors.blocked()
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    return Completion(content, truncated=choice.get("finish_reason") == "length")
