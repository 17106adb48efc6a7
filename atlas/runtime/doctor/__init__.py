"""`atlas doctor`. A check is a function that yields findings, named in ATLAS_DOCTOR_CHECKS."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection
from django.utils.module_loading import import_string

from atlas.errors import AtlasError
from atlas.runtime.database import connect, is_embedded, pending_migrations, require_pgvector
from atlas.text import count_of

Status = Literal["ok", "warning", "error"]


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    status: Status
    message: str
    advice: str = ""


def examine() -> list[Finding]:
    findings = list(_check_database())
    has_tables = all(finding.status == "ok" for finding in findings)
    for subject, name in settings.ATLAS_DOCTOR_CHECKS.items():
        check = import_string(name)
        if not has_tables and getattr(check, "needs_tables", True):
            findings.append(Finding(subject, "warning", "Not checked, because the database is not ready."))
            continue
        try:
            findings.extend(check())
        except (AtlasError, DatabaseError, ImproperlyConfigured, OSError) as error:
            findings.append(Finding(subject, "error", str(error)))
    return findings


def _check_database() -> Iterator[Finding]:
    try:
        connect()
        pgvector = require_pgvector()
    except AtlasError as error:
        yield Finding("database", "error", error.message)
        return
    version = connection.connection.info.parameter_status("server_version").split()[0]
    origin = "embedded" if is_embedded() else "from DATABASE_URL"
    yield Finding("database", "ok", f"Postgres {version} ({origin}) with pgvector {pgvector}.")
    if pending := pending_migrations():
        advice = "Run `atlas serve` or `atlas migrate`." if settings.ATLAS_MIGRATE else "Run `atlas migrate`."
        yield Finding("migrations", "error", f"{count_of(len(pending), 'migration')} to apply.", advice)
    else:
        yield Finding("migrations", "ok", "The tables are up to date.")
