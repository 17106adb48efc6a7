from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rest_framework import serializers

from atlas.api.serializers import NumberField
from atlas.callers import INTERNAL, Caller
from atlas.errors import InvalidInput
from atlas.text import clean_text
from decisions.conversation.history import text_of
from decisions.turn.request import RetrieveSerializer, TurnRequest, read_turn_request


class ChatSerializer(RetrieveSerializer):
    use_search = serializers.BooleanField(
        default=True, help_text="False answers from the conversation alone."
    )
    max_new_tokens = serializers.IntegerField(default=1024, min_value=1, max_value=1_000_000)
    temperature = NumberField(default=0.2, min_value=0, max_value=2)
    stream = serializers.BooleanField(default=False, help_text="True answers with server-sent events.")


@dataclass(frozen=True, slots=True)
class ChatRequest:
    turn: TurnRequest
    max_new_tokens: int
    temperature: float
    # The history's system messages, which the decision ignores and the answer obeys.
    instructions: str


def read_chat_request(params: Mapping[str, Any], caller: Caller = INTERNAL) -> ChatRequest:
    """Build a request from fields that `ChatSerializer` has validated."""
    turn = read_turn_request(params, caller)
    return ChatRequest(
        turn, params["max_new_tokens"], params["temperature"], _instructions(params.get("history"))
    )


def _instructions(history: Any) -> str:
    texts = []
    for index, entry in enumerate(history or ()):
        if entry.get("role") in ("system", "developer"):
            try:
                texts.append(text_of(entry.get("content")))
            except ValueError as error:
                raise InvalidInput.in_field(f"history.{index}", str(error)) from None
    return clean_text("\n\n".join(texts))
