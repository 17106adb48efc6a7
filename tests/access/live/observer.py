"""Sees where an installation connects to, and changes nothing.

An audit hook in each Python process reports every attempt and every name look-up, even those that fail. The
processes' socket tables are read as well, for native code such as Postgres and the ONNX runtime.
"""

import json
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

HOOK = """
import json, os, sys

def report(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and isinstance(arguments[1], tuple):
        seen = arguments[1][:2]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        seen = (arguments[0], None)
    else:
        return
    with open(os.path.join(os.path.dirname(__file__), f"{os.getpid()}.log"), "a") as log:
        print(json.dumps(seen, default=str), file=log)

sys.addaudithook(report)
"""


class Observer:
    def __init__(self, folder: Path):
        self.folder = folder
        self.in_socket_tables = set()
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(HOOK)

    @property
    def by_hook(self):
        """Pairs of a host and a port, which is None for a look-up."""
        lines = (line for log in self.folder.glob("*.log") for line in log.read_text().splitlines())
        return {tuple(json.loads(line)) for line in lines}

    @contextmanager
    def watching(self, atlas):
        stop = threading.Event()

        def watch():
            while not stop.wait(1):
                with suppress(psutil.NoSuchProcess):
                    self._read_tables(atlas.processes() if atlas.server else (), atlas.port)

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()

    def _read_tables(self, processes, served_port):
        for process in processes:
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                outgoing = (
                    one for one in process.net_connections() if one.raddr and one.laddr.port != served_port
                )
                self.in_socket_tables |= {tuple(one.raddr) for one in outgoing}
