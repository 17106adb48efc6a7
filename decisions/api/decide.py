from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from atlas.api.schema import schema_of
from atlas.api.views import AtlasView
from decisions.engine.request import DecideSerializer, read_request
from decisions.engine.result import DecisionReply
from decisions.engine.service import decide_and_announce


class DecideView(AtlasView):
    @extend_schema(operation_id="decide", request=DecideSerializer, responses={200: schema_of(DecisionReply)})
    def post(self, request: Request) -> Response:
        """Decide whether a turn needs a search, and what to search for."""
        params = self.body(DecideSerializer)
        return Response(decide_and_announce(read_request(params, self.caller(params))).reply)
