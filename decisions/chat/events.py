"""Server-sent events."""

from collections.abc import Callable, Iterable, Iterator

from django.http import StreamingHttpResponse

from atlas.api.json import dump_json
from decisions.chat.service import ChatStream, Event

Encoder = Callable[[Iterable[Event]], Iterator[bytes]]


def named_events(events: Iterable[Event]) -> Iterator[bytes]:
    for name, data in events:
        yield b"event: %s\ndata: %s\n\n" % (name.encode(), dump_json(data))


def event_response(stream: ChatStream, encode: Encoder = named_events) -> StreamingHttpResponse:
    """Send a stream, and close it however the response ends. `encode` gives another protocol's frames."""
    # Without the second header nginx holds the events back until the last one.
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(_Frames(stream, encode), content_type="text/event-stream", headers=headers)


class _Frames:
    """A generator would not do: closing one that has not started runs none of its clean-up."""

    def __init__(self, stream: ChatStream, encode: Encoder) -> None:
        self._frames = encode(stream)
        self.close = stream.close

    def __iter__(self) -> Iterator[bytes]:
        return self._frames
