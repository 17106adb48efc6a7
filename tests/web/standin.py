"""Loopback stand-ins for the web providers, behind the real clients."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from decisions.cache.policy import current_settings

OTTER_PAGES = [
    ("https://wild.example/otters", "Otters", "Sea otters live for 15 to 20 years in the wild."),
    ("https://bake.example/rye", "Rye bread", "Knead the rye dough and leave it to rise overnight."),
]


@dataclass
class Received:
    path: str
    params: dict
    headers: dict

    @property
    def query(self):
        return self.params.get("q") or self.params.get("query")


def _searxng(pages):
    results = [{"url": url, "title": title, "content": text} for url, title, text in pages]
    return {"results": results, "unresponsive_engines": []}


def _brave(pages):
    results = [{"url": url, "title": title, "description": text} for url, title, text in pages]
    return {"type": "search", "web": {"results": results}} if pages else {"type": "search"}


def _tavily(pages):
    return {
        "results": [{"url": url, "title": title, "content": text, "score": 0.5} for url, title, text in pages]
    }


def _mojeek(pages):
    items = (
        f'<li><h2><a href="{url}">{title}</a></h2><p class="s">{text}</p></li>' for url, title, text in pages
    )
    return f'<html><body><ul class="results">{"".join(items)}</ul></body></html>'


FORMATS = {"searxng": _searxng, "brave": _brave, "tavily": _tavily, "ddgs": _mojeek}


class ProviderServer(ThreadingHTTPServer):
    """Answers with `pages` in its provider's format, unless `body` or `status` says otherwise."""

    daemon_threads = True

    def __init__(self, name):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.name = name
        self.pages, self.body, self.status, self.delay = OTTER_PAGES, None, 200, 0
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that gave up at its deadline has closed the connection."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        params = json.loads(sent) if sent else dict(parse_qsl(address.query))
        server.requests.append(Received(address.path, params, dict(self.headers)))
        time.sleep(server.delay)
        body = FORMATS[server.name](server.pages) if server.body is None else server.body
        encoded = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(server.status)
        self.send_header("Content-Length", str(len(encoded)))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(encoded)

    do_POST = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def no_outside_providers(settings):
    """Keep a developer's own providers, and an earlier test's cache settings, out of the tests."""
    for name in ("SEARXNG_URL", "BRAVE_API_KEY", "TAVILY_API_KEY", "DDGS_BACKENDS"):
        setattr(settings, f"ATLAS_{name}", "")
    current_settings.forget()


@pytest.fixture
def make_provider(settings, monkeypatch, no_outside_providers):
    """Start a provider's stand-in, and configure Atlas to use it."""
    servers = []

    def make(name):
        server = ProviderServer(name)
        servers.append(server)
        if name == "ddgs":
            _leave_ddgs_one_engine(monkeypatch, server.url)
            settings.ATLAS_DDGS_BACKENDS = "mojeek"
        else:
            setattr(settings, f"ATLAS_{name.upper()}_URL", server.url)
        if name in ("brave", "tavily"):
            setattr(settings, f"ATLAS_{name.upper()}_API_KEY", f"{name}-secret")
        return server

    yield make
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def searxng(make_provider):
    return make_provider("searxng")


def _leave_ddgs_one_engine(monkeypatch, url):
    """With every other engine removed, ddgs knows no host but the stand-in."""
    from ddgs.engines import ENGINES
    from ddgs.engines.mojeek import Mojeek

    monkeypatch.delenv("DDGS_PROXY", raising=False)
    monkeypatch.setitem(ENGINES, "text", {"mojeek": type("Loopback", (Mojeek,), {"search_url": url})})
