"""Two web servers and two workers on Valkey, with a primary behind PgBouncer and a streaming replica."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from atlas.runtime.services import worker_service
from tests.growth.servers import run_sql, url_of
from tests.runtime.fixtures import PATIENCE_SECONDS, eventually
from tests.runtime.installation import Installation, free_port

KEY = "a-key-for-this-test"
HNSW_MIN_CHUNKS = 50


class Cluster:
    def __init__(self, servers, folder):
        self._servers = servers
        primary, self._replica_port = servers.primary(), free_port()
        self.primary, self.replica = url_of(primary), url_of(self._replica_port)
        servers.copy_as_standby("replica", primary)
        self.start_replica()
        self._valkey_port = free_port()
        self._valkey_process = servers.valkey(self._valkey_port)
        valkey = f"127.0.0.1:{self._valkey_port}/0"
        self.broker = f"redis://{valkey}"
        environment = {
            "DATABASE_URL": url_of(servers.pgbouncer(primary)),
            "ATLAS_REPLICA_URLS": self.replica,
            "ATLAS_BROKER_URL": f"valkey://{valkey}",
            "PATH": f"{servers.programs}{os.pathsep}{os.defpath}",
            "ATLAS_SECRET_KEY": "the-same-on-every-machine",
            "ATLAS_API_KEY": KEY,
            "ATLAS_DEMO": "false",
            "ATLAS_WEB_WORKERS": "1",
            "ATLAS_HNSW_MIN_CHUNKS": str(HNSW_MIN_CHUNKS),
        }
        self.machines = [Installation(folder / name, **environment) for name in ("one", "two")]
        servers.callback(self._on_both, Installation.close)
        # Both find an empty database, and must take turns to set it up.
        parts = {"one": ["--only=web", "--only=beat"], "two": ["--only=web"]}
        self._on_both(lambda machine: machine.start(*parts[machine.home.name]))
        self.workers = {machine.home.name: self.start_worker(machine) for machine in self.machines}
        self.clients = [machine.client(KEY) for machine in self.machines]
        for client in self.clients:
            servers.callback(client.close)

    def _on_both(self, action):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(action, self.machines))

    def start_worker(self, machine):
        """With no supervisor, so that one that is killed stays dead. Postgres knows it by its machine."""
        named = f"{machine.environment['DATABASE_URL']}?application_name={machine.home.name}"
        environment = machine.environment | {"DATABASE_URL": named}
        process = subprocess.Popen(worker_service().command, env=environment, process_group=0)
        self._servers.callback(self.kill_worker, process)
        return process

    def kill_worker(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def sweep_every_second(self):
        """Edit the schedule as the admin does, with the note that makes beat read it again."""
        run_sql(
            self.primary,
            """
            UPDATE django_celery_beat_intervalschedule SET every = 1 WHERE id IN (
                SELECT interval_id FROM django_celery_beat_periodictask WHERE name = 'Re-queue pending chunks'
            );
            UPDATE django_celery_beat_periodictasks SET last_update = now()
            """,
        )

    @contextmanager
    def without_valkey(self):
        """It comes back empty."""
        self._valkey_process.kill()
        self._valkey_process.wait()
        try:
            yield
        finally:
            self._valkey_process = self._servers.valkey(self._valkey_port)

    def start_replica(self):
        self._replica_process = self._servers.postgres("replica", self._replica_port, "--log_statement=all")

    def crash_replica(self):
        self._replica_process.send_signal(signal.SIGQUIT)
        self._replica_process.wait(PATIENCE_SECONDS)

    def catch_up(self):
        [(position,)] = run_sql(self.primary, "SELECT pg_current_wal_flush_lsn()")
        eventually(lambda: run_sql(self.replica, "SELECT pg_last_wal_replay_lsn() >= %s", [position])[0][0])

    def pause_replica(self):
        self.catch_up()
        run_sql(self.replica, "SELECT pg_wal_replay_pause()")
        eventually(lambda: run_sql(self.replica, "SELECT pg_get_wal_replay_pause_state()") == [("paused",)])

    @contextmanager
    def paused_replica(self):
        self.pause_replica()
        try:
            yield
        finally:
            run_sql(self.replica, "SELECT pg_wal_replay_resume()")

    def chunk_reads_on_replica(self):
        return len(re.findall(r"\bsearch_chunk\b", self._servers.log("replica")))
