"""One adapter per provider. Each is imported only when it is the configured one."""

from collections.abc import Iterator
from typing import Protocol

from atlas.llm.messages import Completion, LLMRequest


class Backend(Protocol):
    """Translates a request for one SDK, and that SDK's failures into LLMError. It never retries."""

    def complete(self, request: LLMRequest, timeout: float) -> Completion: ...

    def stream(self, request: LLMRequest, timeout: float) -> Iterator[Completion]: ...
