"""Benchmarks of the dashboard and of tuning. Each works in a database of its own, which it drops."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "atlas.settings")
django.setup()
logging.disable(logging.INFO)


@contextmanager
def scratch_database(name: str, *, keep: bool = False) -> Iterator[None]:
    from django.db import connection

    from atlas.celery import app

    original = connection.settings_dict["NAME"]
    connection.settings_dict["TEST"]["NAME"] = f"atlas_benchmark_{name}"
    connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False, keepdb=keep)
    try:
        yield
    finally:
        app.close()
        connection.creation.destroy_test_db(original, verbosity=0, keepdb=keep)
