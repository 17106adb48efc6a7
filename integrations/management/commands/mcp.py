from argparse import ArgumentParser
from typing import Any

from asgiref.sync import async_to_sync
from django.conf import settings
from django.core.management.base import BaseCommand
from django.db import close_old_connections

from atlas.keys import authenticate, require_scope
from atlas.models import Scope
from integrations.mcp_server.tools import Toolbox


class Command(BaseCommand):
    help = (
        "Serve the search and fetch tools to an MCP client over standard input and output. "
        "If ATLAS_API_KEY is set, that key's limits apply."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "-c", "--collection", default="", metavar="NAME", help="Offer only this collection."
        )

    def handle(self, *args: Any, **given: Any) -> None:
        from integrations.mcp_server.server import build_server, serve_stdio

        def open_toolbox() -> Toolbox:
            """A session lasts for days, in which the database may restart or the key be revoked."""
            close_old_connections()
            key = authenticate(settings.ATLAS_API_KEY) if settings.ATLAS_API_KEY else None
            if key:
                require_scope(key, Scope.READ)
            return Toolbox(key, given["collection"])

        # A wrong key or name stops the command at once, where the client's log shows it.
        open_toolbox().collections()
        async_to_sync(serve_stdio)(build_server(open_toolbox))
