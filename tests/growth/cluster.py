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
        environment = {
            "DATABASE_URL": url_of(servers.pgbouncer(primary)),
            "ATLAS_REPLICA_URLS": self.replica,
            "ATLAS_BROKER_URL": f"valkey://127.0.0.1:{servers.valkey()}/0",
            "ATLAS_SECRET_KEY": "the-same-on-every-machine",
            "ATLAS_API_KEY": KEY,
            "ATLAS_DEMO": "false",
            "ATLAS_WEB_WORKERS": "1",
            "ATLAS_HNSW_MIN_CHUNKS": str(HNSW_MIN_CHUNKS),
        }
        self.machines = [Installation(folder / name, **environment) for name in ("one", "two")]
        for machine in self.machines:
            servers.callback(machine.close)
        # Both find an empty database, and must take turns to set it up.
        with ThreadPoolExecutor(2) as pool:
            parts = (["--only=web", "--only=beat"], ["--only=web"])
            list(pool.map(lambda machine, only: machine.start(*only), self.machines, parts))
        self.workers = [self.start_worker(machine) for machine in self.machines]
        self.clients = [machine.client(KEY) for machine in self.machines]
        for client in self.clients:
            servers.callback(client.close)

    def start_worker(self, machine):
        """With no supervisor, so that one that is killed stays dead."""
        process = subprocess.Popen(worker_service().command, env=machine.environment, process_group=0)
        self._servers.callback(self.kill_worker, process)
        return process

    def kill_worker(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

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
