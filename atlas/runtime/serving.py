"""`atlas serve`: prepare everything, then keep it running."""

import contextlib
import errno
import http.client
import logging
import signal
import socket
import time
from collections.abc import Callable, Collection

from django.conf import settings
from django.db import connections

from atlas.errors import Conflict, InvalidInput, Unavailable
from atlas.inference.embedding import DEFAULT_MODEL, resolve_model
from atlas.inference.language import prepare_pipeline
from atlas.inference.store import prepare_model
from atlas.models import Marker
from atlas.runtime import first_run
from atlas.runtime.database import is_embedded, prepare_database, set_up_lock
from atlas.runtime.postgres.server import embedded_postgres
from atlas.runtime.schedules import create_missing_schedules
from atlas.runtime.services import beat_service, web_service, worker_service
from atlas.runtime.supervisor import Supervisor, end_orphans

logger = logging.getLogger(__name__)

PARTS = ("web", "worker", "beat")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
TICK_SECONDS = 0.25
LOOPBACK_FOR_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(host: str, port: int, parts: Collection[str], say: Callable[[str], None]) -> None:
    """Run until a stop signal arrives."""
    _handle_stop_signals(signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        end_orphans(settings.ATLAS_HOME)
        if "web" in parts:
            # Try the port before the slow steps, and hold it only once requests will be answered.
            _listen(host, port).close()
        _prepare(parts)
        services = [
            make() for part, make in (("worker", worker_service), ("beat", beat_service)) if part in parts
        ]
        address = None
        if "web" in parts:
            listener = stack.enter_context(_listen(host, port))
            address = (LOOPBACK_FOR_ANY.get(host, host), listener.getsockname()[1])
            services.insert(0, web_service(listener))
        supervisor = Supervisor(settings.ATLAS_HOME, services)
        stack.callback(_stop, supervisor, say)
        if address:
            with set_up_lock():
                is_first = not Marker.is_set(Marker.FIRST_RUN)
                say(first_run.welcome(_url(*address), first_run.create_credentials(), first_run=is_first))
        connections.close_all()
        while address and not _is_healthy(*address):
            _tend(supervisor)
        where = f"at {_url(*address)}" if address else f"({', '.join(parts)})"
        say(f"Atlas is ready {where}. Ctrl-C stops it.")
        while True:
            _tend(supervisor)


def _prepare(parts: Collection[str]) -> None:
    prepare_database()
    if {"web", "worker"} & set(parts):
        prepare_pipeline()
        prepare_model("embedder", resolve_model(DEFAULT_MODEL))
    with set_up_lock():
        create_missing_schedules()
        if "web" in parts:
            first_run.load_demo_once()


def _tend(supervisor: Supervisor) -> None:
    if is_embedded():
        try:
            embedded_postgres(settings.ATLAS_HOME).revive()
        except Unavailable as error:
            logger.error("%s", error)
            time.sleep(5)
    supervisor.tend()
    time.sleep(TICK_SECONDS)


def _stop(supervisor: Supervisor, say: Callable[[str], None]) -> None:
    # A second Ctrl-C must not leave half of the processes running.
    _handle_stop_signals(signal.SIG_IGN)
    supervisor.stop()
    connections.close_all()
    if is_embedded():
        embedded_postgres(settings.ATLAS_HOME).release()
    with contextlib.suppress(OSError):
        say("Atlas has stopped.")


def _handle_stop_signals(handler: Callable[..., object] | signal.Handlers) -> None:
    for number in STOP_SIGNALS:
        # `nohup` asks for a hang-up to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if not 0 <= port <= 65535:
        raise InvalidInput(f"{port} is not a port. Choose one from 1 to 65535.")
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Conflict(
                f"Port {port} is already in use. Stop what is using it, or choose another with ATLAS_PORT."
            ) from error
        raise InvalidInput(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _is_healthy(host: str, port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection(host, port, timeout=1)) as probe:
        try:
            probe.request("GET", "/healthz", headers={"Host": "localhost"})
            return probe.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
