"""gunicorn's threaded worker, changed so that a stalled client holds up nobody else."""

import socket
import struct
from contextlib import suppress
from typing import Any

from django.conf import settings
from gunicorn.util import close_graceful
from gunicorn.workers.gthread import ThreadWorker


class WebWorker(ThreadWorker):
    def handle(self, conn: Any) -> Any:
        if not conn.initialized:
            # gunicorn sets no time-out, and would clear one of Python's, so the kernel keeps this one.
            patience = struct.pack("ll", settings.ATLAS_CLIENT_TIMEOUT, 0)
            for direction in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                conn.sock.setsockopt(socket.SOL_SOCKET, direction, patience)
        keeps_open = super().handle(conn)
        if not keeps_open:
            # gunicorn would wait for the client to close in its main loop, and accept nothing meanwhile.
            with suppress(OSError):
                close_graceful(socket.fromfd(conn.sock.fileno(), conn.sock.family, conn.sock.type))
                conn.sock.shutdown(socket.SHUT_RD)
        return keeps_open
