from django.http.response import HttpResponseBase
from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from atlas.api.schema import schema_of
from atlas.api.views import AtlasView
from decisions.chat.events import event_response
from decisions.chat.request import ChatSerializer, read_chat_request
from decisions.chat.service import ChatStream, chat
from decisions.turn.replies import ChatReply, RetrieveReply
from decisions.turn.request import RetrieveSerializer, read_turn_request
from decisions.turn.service import retrieve

EXAMPLE = OpenApiExample(
    "A first turn", {"collection": "demo", "prompt": "What is compromise mode?"}, request_only=True
)


class RetrieveView(AtlasView):
    @extend_schema(
        operation_id="retrieve",
        request=RetrieveSerializer,
        responses={200: schema_of(RetrieveReply)},
        examples=[EXAMPLE],
    )
    def post(self, request: Request) -> Response:
        """Decide whether a turn needs a search, search if it does, and return context with numbered sources."""
        params = self.body(RetrieveSerializer)
        return Response(retrieve(read_turn_request(params, self.caller(params))))


class ChatView(AtlasView):
    @extend_schema(
        operation_id="chat",
        request=ChatSerializer,
        responses={(200, "application/json"): schema_of(ChatReply), (200, "text/event-stream"): str},
        examples=[EXAMPLE],
    )
    def post(self, request: Request) -> HttpResponseBase:
        """Retrieve, then answer with numbered citations: through the LLM, or else by quoting the sources."""
        params = self.body(ChatSerializer)
        asked = read_chat_request(params, self.caller(params))
        return event_response(ChatStream(asked)) if params["stream"] else Response(chat(asked))
