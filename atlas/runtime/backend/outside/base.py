from types import SimpleNamespace
from typing import Any

import psycopg
from django.db.backends.postgresql import base

from atlas.runtime.silence import connect


class DatabaseWrapper(base.DatabaseWrapper):
    Database = SimpleNamespace(**vars(psycopg) | {"connect": connect})  # type: ignore[assignment]

    def chunked_cursor(self) -> Any:
        """Stream from the server only inside a transaction. A pooler cannot keep a cursor beyond one."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()
