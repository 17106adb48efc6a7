"""Writes a consistent copy of the database while Atlas goes on serving."""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import IO, cast

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from atlas import __version__
from atlas.errors import Conflict, InvalidInput
from atlas.runtime.backups.archive import DUMP, MANIFEST, BackupManifest
from atlas.runtime.backups.client_tools import database_argument, find_client_tools, own_tables, own_views
from atlas.runtime.database import connect


def dated_name(prefix: str = "atlas") -> str:
    return f"{prefix}-{timezone.now():%Y%m%d-%H%M%S}.backup"


def create_backup(path: Path, *, overwrite: bool = False) -> BackupManifest:
    """The file appears whole or not at all, and only its owner can read it."""
    if path.exists() and not overwrite:
        raise Conflict(f"{path} exists already. Choose another name, or pass --force to overwrite it.")
    if not path.parent.is_dir():
        raise InvalidInput(f"There is no folder {path.parent}.")
    connect()
    applied = [f"{app}.{name}" for app, name in MigrationRecorder(connection).applied_migrations()]
    if not applied:
        raise InvalidInput("This database holds nothing to back up. Check ATLAS_HOME and DATABASE_URL.")
    tools = find_client_tools(connection.connection.info.server_version // 10_000)
    manifest = BackupManifest(__version__, timezone.now().isoformat(), tools.version, sorted(applied))
    # A session is as good as a password, so none goes in the file.
    options = ["--format=custom", "--exclude-table-data=django_session", database_argument()]
    options += [f"--table={table}" for table in own_tables() + own_views()]
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".atlas-backup-") as scratch:
        draft = Path(scratch) / "draft"
        draft.touch(0o600)
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(MANIFEST, json.dumps(asdict(manifest), indent=2))
                with (
                    archive.open(DUMP, "w", force_zip64=True) as member,
                    tools.run("pg_dump", *options, stdout=subprocess.PIPE) as dump,
                ):
                    shutil.copyfileobj(cast(IO[bytes], dump.stdout), member)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return manifest
