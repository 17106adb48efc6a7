from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from atlas import db
from atlas.celery import app


@contextmanager
def scratch_database(name: str, *, keep: bool = False) -> Iterator[None]:
    """Work in a database beside the configured one, and drop it afterwards unless it is to be kept."""
    original = connection.settings_dict["NAME"]
    connection.settings_dict["TEST"]["NAME"] = f"atlas_benchmark_{name}"
    connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False, keepdb=keep)
    try:
        yield
    finally:
        # The broker's connection would keep the database from being dropped.
        app.close()
        db.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()"
        )
        connection.creation.destroy_test_db(original, verbosity=0, keepdb=keep)
