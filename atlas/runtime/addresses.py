"""The web server's address: taking it, and reaching it from the same machine."""

import contextlib
import errno
import http.client
import ipaddress
import socket

from atlas.errors import Conflict, InvalidInput

LOOPBACK_FOR_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def local_address(host: str, port: int) -> tuple[str, int]:
    return LOOPBACK_FOR_ANY.get(host, host), port


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listen(host: str, port: int) -> socket.socket:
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


def url_of(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_healthy(host: str, port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection(host, port, timeout=1)) as probe:
        try:
            probe.request("GET", "/healthz", headers={"Host": "localhost"})
            return probe.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
