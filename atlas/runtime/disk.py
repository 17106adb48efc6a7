"""Keeps Atlas from filling the embedded database's disk. Postgres stops altogether if its log cannot grow."""

import shutil

from django.conf import settings

from atlas.errors import Unavailable
from atlas.runtime.postgres.layout import Layout

MEGABYTE = 1024**2


def shortage() -> str | None:
    """Say what is wrong, if the disk is too full for writes. An outside database's disk is out of sight."""
    if settings.DATABASE_URL:
        return None
    try:
        free = shutil.disk_usage(Layout(settings.ATLAS_HOME).data).free // MEGABYTE
    except FileNotFoundError:
        return None
    if free >= settings.ATLAS_MIN_FREE_MB:
        return None
    return (
        f"The database's disk is full: {free:,} MB is free, "
        f"and writes need {settings.ATLAS_MIN_FREE_MB:,} (ATLAS_MIN_FREE_MB)."
    )


def require_room() -> None:
    if cause := shortage():
        raise Unavailable(f"{cause} Nothing was written.")
