"""Telling a frozen server from a slow statement, through a relay that can stop passing bytes."""

import select
import socket
import threading
from contextlib import suppress

import psycopg
import pytest
from django.db import connection

from atlas.runtime import silence
from atlas.runtime.database import libpq_parameters
from tests.runtime.fixtures import eventually


class Relay:
    def __init__(self):
        self.flowing = threading.Event()
        self.flowing.set()
        self.accepted = 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.target = connection.connection.info.host, connection.connection.info.port
        self.parameters = libpq_parameters() | {
            "host": "127.0.0.1",
            "port": self.listener.getsockname()[1],
            "autocommit": True,
        }
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                self.accepted += 1
                threading.Thread(target=self._pass, args=[client], daemon=True).start()

    def _pass(self, client):
        host, port = self.target
        is_socket = host.startswith("/")
        with (
            client,
            socket.socket(socket.AF_UNIX if is_socket else socket.AF_INET) as server,
            suppress(OSError),
        ):
            server.connect(f"{host}/.s.PGSQL.{port}" if is_socket else self.target)
            while True:
                source = select.select([client, server], [], [])[0][0]
                self.flowing.wait()
                if not (data := source.recv(65536)):
                    return
                (server if source is client else client).sendall(data)


@pytest.fixture
def relay(db, monkeypatch):
    monkeypatch.setattr(silence, "QUIET_SECONDS", 0.1)
    relay = Relay()
    yield relay
    relay.flowing.set()
    relay.listener.shutdown(socket.SHUT_RDWR)
    relay.listener.close()


def test_a_slow_statement_on_a_live_server_runs_to_its_end(relay):
    with silence.connect(**relay.parameters) as session:
        assert session.execute("SELECT 7 FROM pg_sleep(1)").fetchone() == (7,)
    assert relay.accepted > 1


def test_a_silent_server_ends_the_wait_is_then_not_waited_for_and_is_used_again_once_back(relay):
    session = silence.connect(**relay.parameters)
    relay.flowing.clear()

    with pytest.raises(psycopg.OperationalError, match=silence.MESSAGE):
        session.execute("SELECT 1")
    assert session.closed
    # An attempt that waited would fail with a time-out.
    with pytest.raises(psycopg.OperationalError, match=silence.MESSAGE):
        silence.connect(**relay.parameters)

    relay.flowing.set()
    eventually(lambda: not session.server.is_silent)
    with silence.connect(**relay.parameters) as again:
        assert again.execute("SELECT 7").fetchone() == (7,)
