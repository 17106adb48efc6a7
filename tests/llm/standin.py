"""A loopback server that answers as Gemini or as an OpenAI-compatible endpoint would.

The `llm_server` fixture starts one and points Atlas at it:

    llm_server.reply({"should_search": True})       # queued; the last one repeats
    llm_server.reply("slow", delay=2)
    llm_server.reply(status=503)
    llm_server.reply("an answer", when="hypothetical")  # for requests that hold this text
    llm_server.requests[0].text                      # what the model was sent
"""

import json
import re
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

GEMINI_ENDINGS = {"stop": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}


@dataclass
class Reply:
    text: str
    status: int = 200
    finish: str | None = "stop"  # "length", "content_filter", or None for a broken stream
    delay: float = 0.0  # before the headers
    drip: float = 0.0  # before each piece of the body
    raw: bytes | list | None = None  # the whole body or its pieces, in place of a well-formed one
    when: str = ""


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def system(self):
        if "messages" in self.body:
            return self.body["messages"][0]["content"]
        return self.body["systemInstruction"]["parts"][0]["text"]

    @property
    def user(self):
        if "messages" not in self.body:
            return self.body["contents"][-1]["parts"][0]["text"]
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else content[0]["text"]

    @property
    def text(self):
        return f"{self.system}\n{self.user}"


class LLMServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.replies = []
        self.lock = threading.Lock()
        self.closing = threading.Event()

    def reply(self, content="", **options):
        text = content if isinstance(content, str) else json.dumps(content)
        self.replies.append(Reply(text, **options))

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            fitting = [r for r in self.replies if r.when and r.when in request.text]
            fitting = fitting or [r for r in self.replies if not r.when]
            if len(fitting) > 1:
                self.replies.remove(fitting[0])
            return fitting[0] if fitting else Reply("no reply was queued", status=500)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body)
        reply = self.server.answer(request)
        self.server.closing.wait(reply.delay)
        content_type, pieces = render(request, reply)
        with suppress(ConnectionError):
            self.send_response(reply.status)
            self.send_header("Content-Type", content_type)
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Connection", "close")
            self.end_headers()
            for piece in filter(None, pieces):
                self.server.closing.wait(reply.drip)
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


def render(request, reply):
    """Return the content type and the pieces of the body."""
    if reply.raw is not None:
        return "application/json", reply.raw if isinstance(reply.raw, list) else [reply.raw]
    if reply.status != 200:
        error = {"error": {"code": reply.status, "message": reply.text or "failed"}}
        return "application/json", [json.dumps(error).encode()]
    is_openai = "messages" in request.body
    streamed = request.body.get("stream") or ":streamGenerateContent" in request.path

    def event(text, finish):
        if is_openai:
            message = {"delta" if streamed else "message": {"role": "assistant", "content": text}}
            value = {"choices": [{"index": 0, **message, "finish_reason": finish}]}
        else:
            ending = {"finishReason": GEMINI_ENDINGS[finish]} if finish else {}
            content = {"role": "model", "parts": [{"text": text}]}
            value = {"candidates": [{"content": content, **ending}]}
        return json.dumps(value, ensure_ascii=False).encode()

    if not streamed:
        whole = event(reply.text, reply.finish)
        return "application/json", [whole[i : i + 16] for i in range(0, len(whole), 16)]
    *words, last = re.findall(r"[^ ]+ *", reply.text) or [""]
    events = [*(event(word, None) for word in words), event(last, reply.finish)]
    if is_openai or "alt=sse" in request.path:
        done = [b"[DONE]"] if is_openai and reply.finish else []
        return "text/event-stream", [b"data: %s\n\n" % item for item in events + done]
    return "application/json", [b"[", *(item + b"," for item in events[:-1]), events[-1], b"]"]


@pytest.fixture
def llm_server(settings):
    """Configures an OpenAI-compatible LLM. Set ATLAS_LLM_PROVIDER for one of the Gemini SDKs."""
    server = LLMServer()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    settings.ATLAS_LLM_PROVIDER = "openai"
    settings.ATLAS_LLM_BASE_URL = server.url
    # A name of its own gives each test a new client and breaker, even if the port is reused.
    settings.ATLAS_LLM_MODEL = f"stand-in-{uuid.uuid4().hex[:8]}"
    settings.ATLAS_LLM_API_KEY = "stand-in-key"
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()
