from typing import Any

from django.conf import settings
from django.db.backends.postgresql import client

from atlas.runtime.backend.outside import base
from atlas.runtime.postgres.programs import ensure_programs
from atlas.runtime.postgres.server import embedded_postgres


class DatabaseClient(client.DatabaseClient):
    """`dbshell` with the embedded server's own psql."""

    def runshell(self, parameters: Any) -> None:
        server = embedded_postgres(settings.ATLAS_HOME)
        server.acquire()
        type(self).executable_name = str(ensure_programs(server.layout) / "psql")
        super().runshell(parameters)


class DatabaseWrapper(base.DatabaseWrapper):
    client_class = DatabaseClient

    def get_connection_params(self) -> dict[str, Any]:
        embedded_postgres(settings.ATLAS_HOME).acquire()
        return super().get_connection_params()
