"""A started Atlas: two web processes of four threads, a worker, beat and Postgres."""

import json
import os
import socket
import threading
from http.client import HTTPResponse

import pytest

from atlas.inference.embedding import get_embedder
from atlas.runtime.postgres.programs import ensure_programs
from tests.access.live.observer import Observer
from tests.llm.standin import LLMServer
from tests.runtime.fixtures import PATIENCE_SECONDS
from tests.runtime.installation import Installation
from tests.turn.fixtures import ANIMALS

KEY = "a-key-for-these-tests"
WORKERS, THREADS = 2, 4


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    llm, observer = LLMServer(), Observer(folder / "observer")
    threading.Thread(target=llm.serve_forever, args=(0.01,), daemon=True).start()
    atlas = Installation(
        # With a space in its path, it uses the machine's shared copy of Postgres.
        folder / "the home",
        ATLAS_API_KEY=KEY,
        ATLAS_DEMO="false",
        ATLAS_WEB_WORKERS=str(WORKERS),
        ATLAS_WEB_THREADS=str(THREADS),
        ATLAS_CLIENT_TIMEOUT="3",
        ATLAS_LLM_PROVIDER="openai",
        ATLAS_LLM_MODEL="stand-in",
        ATLAS_LLM_BASE_URL=llm.url,
        ATLAS_LLM_ANSWER_TIMEOUT="600",
    )
    # A first run downloads these two, which is not what the observer is there to see.
    ensure_programs(atlas.postgres.layout)
    get_embedder()
    atlas.environment["PYTHONPATH"] += f"{os.pathsep}{observer.folder}"
    atlas.llm, atlas.observer = llm, observer
    try:
        with observer.watching(atlas):
            atlas.start()
            with atlas.client(KEY) as client:
                client.post("/collections", json={"name": "notes"}).raise_for_status()
                batch = {"documents": ANIMALS, "wait": True}
                client.post("/collections/notes/documents", json=batch).raise_for_status()
            yield atlas
    finally:
        atlas.close()
        llm.closing.set()
        llm.shutdown()
        llm.server_close()


@pytest.fixture
def llm(atlas):
    """The stand-in, with nothing queued. Setting `closing` lets its slow replies go."""
    atlas.llm.replies.clear()
    atlas.llm.requests.clear()
    atlas.llm.closing.clear()
    yield atlas.llm
    atlas.llm.closing.set()


@pytest.fixture
def http(atlas):
    with atlas.client(KEY) as client:
        yield client


@pytest.fixture
def web_workers(atlas):
    return atlas.service("gunicorn").children()


@pytest.fixture
def begin_request(atlas):
    """Send the head of a POST on a bare socket, and leave the body to the test."""
    opened = []

    def begin(route, *headers):
        connection = socket.create_connection(("127.0.0.1", atlas.port), timeout=PATIENCE_SECONDS)
        opened.append(connection)
        lines = [
            f"POST /api/v1/{route} HTTP/1.1",
            "Host: localhost",
            f"Authorization: Bearer {KEY}",
            *headers,
        ]
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        return connection

    yield begin
    for connection in opened:
        connection.close()


def refusal(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, json.load(response)["error"]["message"]
