"""What an operator sees when Atlas cannot start."""

import socket
import tempfile
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from atlas.db import execute
from atlas.errors import Unavailable
from atlas.runtime import database
from atlas.runtime.database_settings import database_from_url
from atlas.runtime.environment import Environment
from tests.runtime.fixtures import database_url
from tests.runtime.installation import Installation, free_port


@pytest.fixture
def atlas(tmp_path):
    installation = Installation(tmp_path / "home")
    yield installation
    installation.close()


def the_message(finished):
    assert finished.returncode == 1
    assert "Traceback" not in finished.stderr
    [message] = [line for line in finished.stderr.splitlines() if line.startswith("atlas: ")]
    return message


def test_a_port_in_use_is_reported_before_anything_is_downloaded(atlas):
    with socket.create_server(("127.0.0.1", atlas.port)):
        assert f"Port {atlas.port} is already in use" in the_message(atlas.run("serve"))
    assert not (atlas.home / "postgres").exists()


def test_a_failed_download_of_postgres_names_the_way_round_it():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        # In a private folder, root would use the copy that an earlier test left in the shared cache.
        Path(folder).chmod(0o755)
        finished = Installation(Path(folder) / "home").run(
            "serve", HTTPS_PROXY=f"http://127.0.0.1:{free_port()}"
        )
    message = the_message(finished)
    assert "Could not download Postgres" in message and "DATABASE_URL" in message


def test_an_unreachable_database_is_reported_without_its_password(atlas):
    message = the_message(
        atlas.run("serve", DATABASE_URL=f"postgres://me:hunter2@127.0.0.1:{free_port()}/db")
    )
    assert "Cannot reach the database" in message and "hunter2" not in message


def test_a_database_in_another_encoding_is_refused(atlas, transactional_db):
    name = f"{connection.settings_dict['NAME']}_latin"
    execute(f"CREATE DATABASE {name} ENCODING 'LATIN1' LOCALE 'C' LOCALE_PROVIDER libc TEMPLATE template0")
    try:
        assert "is in LATIN1" in the_message(atlas.run("serve", DATABASE_URL=database_url(dbname=name)))
    finally:
        execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_a_half_set_up_llm_stops_the_start(atlas, db):
    finished = atlas.run("serve", DATABASE_URL=database_url(), ATLAS_LLM_PROVIDER="openai")
    assert "ATLAS_LLM_BASE_URL" in the_message(finished)


def test_a_mistyped_command_suggests_the_nearest(atlas):
    assert "Did you mean 'doctor'?" in the_message(atlas.run("docter"))


def test_help_lists_the_commands_and_starts_no_database(atlas):
    listed = [line.split()[0] for line in atlas.run("--help").stdout.splitlines() if line.startswith("  ")]
    assert {"serve", "search", "backup", "restore", "doctor"} <= set(listed)
    assert not (atlas.home / "postgres").exists()


@pytest.mark.parametrize(
    ("installed", "available", "words"),
    [
        (None, None, "has none. Install it"),
        (None, "0.7.4", "has 0.7.4. Install it"),
        ("0.5.1", "0.8.0", "ALTER EXTENSION vector UPDATE"),
    ],
)
def test_a_missing_or_old_pgvector_is_refused(installed, available, words):
    with pytest.raises(Unavailable, match=words):
        database.check_pgvector(installed, available)


def test_pgvector_versions_compare_as_numbers():
    assert database.check_pgvector("0.10.0", "0.10.0") is None


def test_with_migration_turned_off_missing_tables_are_named_and_left_missing(db, settings):
    settings.ATLAS_MIGRATE = False
    MigrationRecorder.Migration.objects.filter(app="sessions").delete()
    with pytest.raises(Unavailable, match="lacks 1 migration and ATLAS_MIGRATE is off"):
        database.prepare_database()
    assert database.pending_migrations() == ["sessions.0001_initial"]


@pytest.mark.parametrize(
    ("url", "host", "password"),
    [
        ("postgres://me@%2Frun%2Fpg/db", "/run/pg", ""),
        ("postgresql:///db?host=/run/pg", "/run/pg", ""),
        ("postgres://me:p%40ss+w@db.example:6432/db?sslmode=require", "db.example", "p@ss+w"),
    ],
)
def test_database_addresses_are_read_as_psql_reads_them(url, host, password):
    read = database_from_url(url)
    assert (read["NAME"], read["HOST"], read["PASSWORD"]) == ("db", host, password)
    assert ("sslmode" in read["OPTIONS"]) == ("sslmode" in url)


@pytest.mark.parametrize("url", ["sqlite:///db", "mysql://me:hunter2@host/db", "postgres://me:hunter2@host"])
def test_another_kind_of_address_is_refused_without_quoting_it(url):
    with pytest.raises(ImproperlyConfigured, match="DATABASE_URL must look like") as raised:
        database_from_url(url)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("kind", "value"), [("int", "80a"), ("bool", "enabled"), ("count", "0"), ("float", "1,5")]
)
def test_a_wrong_value_names_its_variable(monkeypatch, kind, value):
    monkeypatch.setenv("ATLAS_EXAMPLE", value)
    with pytest.raises(ImproperlyConfigured, match="ATLAS_EXAMPLE must be"):
        getattr(Environment(), kind)("ATLAS_EXAMPLE", 1)


def test_an_empty_value_is_unset_and_a_dollar_is_a_dollar(monkeypatch):
    monkeypatch.setenv("ATLAS_EXAMPLE", "")
    assert Environment().int("ATLAS_EXAMPLE", 7) == 7
    monkeypatch.setenv("ATLAS_EXAMPLE", "$HOME")
    assert Environment().str("ATLAS_EXAMPLE", "") == "$HOME"
