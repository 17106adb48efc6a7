"""Joins the tools to the MCP SDK, which is slow to import and is loaded only when MCP is used."""

import logging
from collections.abc import Callable
from typing import Any

import httpx
from asgiref.sync import sync_to_async
from django.conf import settings
from mcp import MCPError, stdio_server, types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

from atlas import __version__
from atlas.api.errors import as_atlas_error, error_body
from atlas.api.json import dump_json
from atlas.errors import AtlasError
from integrations.mcp_server.descriptions import INSTRUCTIONS, describe_tools
from integrations.mcp_server.tools import Toolbox

logger = logging.getLogger(__name__)
_TOOLS = {"search": Toolbox.search, "fetch": Toolbox.fetch}
_READ_ONLY = types.ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)


def build_server(open_toolbox: Callable[[], Toolbox]) -> Server:
    """`open_toolbox` runs for every request, on the thread that may use the database."""

    def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        try:
            described = describe_tools(open_toolbox().collections())
        except AtlasError as error:
            raise MCPError(types.INVALID_REQUEST, error.message) from None
        return types.ListToolsResult(tools=[types.Tool(**tool, annotations=_READ_ONLY) for tool in described])

    def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in _TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. Known: {', '.join(_TOOLS)}.")
        try:
            reply = _TOOLS[params.name](open_toolbox(), params.arguments)
        except Exception as error:
            # As a result, and not a protocol error, the cause reaches the model, which can correct its call.
            return types.CallToolResult(content=[_as_text(error_body(_explained(error)))], is_error=True)
        return types.CallToolResult(content=[_as_text(reply)], structured_content=reply)

    return Server(
        "atlas",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=sync_to_async(list_tools),
        on_call_tool=sync_to_async(call_tool),
    )


async def serve_stdio(server: Server) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def answer_http(server: Server, request: httpx.Request, own_origin: str) -> httpx.Response:
    """Pass one request to the SDK's ASGI application. It keeps no session, so any web process can answer."""
    # Django has already checked the host against ATLAS_ALLOWED_HOSTS.
    origins = [own_origin, *settings.CSRF_TRUSTED_ORIGINS]
    security = TransportSecuritySettings(validate_host=False, allowed_origins=origins)
    manager = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, security_settings=security
    )
    async with manager.run():
        response = await httpx.ASGITransport(manager.handle_request).handle_async_request(request)
        await response.aread()
    return response


def _as_text(reply: Any) -> types.TextContent:
    return types.TextContent(type="text", text=dump_json(reply).decode())


def _explained(error: Exception) -> AtlasError:
    if known := as_atlas_error(error):
        return known
    logger.error("An MCP tool failed.", exc_info=error)
    return AtlasError("Atlas failed on this call. The server's log has the cause.")
