from types import SimpleNamespace

import psycopg
from django.db.backends.postgresql import base

from atlas.runtime.silence import connect


class DatabaseWrapper(base.DatabaseWrapper):
    Database = SimpleNamespace(**vars(psycopg) | {"connect": connect})  # type: ignore[assignment]
