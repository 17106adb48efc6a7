from collections.abc import Callable
from tempfile import SpooledTemporaryFile

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from gunicorn.http.errors import ParseException

from atlas.api.errors import as_atlas_error, broken_body, error_response
from atlas.errors import InvalidInput, TooLarge

Handler = Callable[[HttpRequest], HttpResponse]
_PIECE = 1024 * 1024


def guard_requests(get_response: Handler) -> Handler:
    """Refuse, before any view runs, a body that is too large and an address that holds a NUL."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\x00" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return error_response(InvalidInput.in_field("url", "The address holds a NUL character."))
        limit = settings.ATLAS_MAX_BODY_BYTES
        if request.META.get("wsgi.input_terminated") and "HTTP_TRANSFER_ENCODING" in request.META:
            try:
                _spool_chunked_body(request, limit)
            except (OSError, ParseException) as error:
                # The fault may be this server's own full disk.
                return error_response(as_atlas_error(error) or broken_body())
        length = request.META.get("CONTENT_LENGTH") or "0"
        if length.isdecimal() and int(length) > limit:
            cause = f"The body may hold {limit:,} bytes (ATLAS_MAX_BODY_BYTES). Send it in smaller parts."
            return error_response(TooLarge(cause, fields={"body": [cause]}))
        return get_response(request)

    return middleware


def _spool_chunked_body(request: HttpRequest, limit: int) -> None:
    """Django reads a body with no Content-Length as empty, so measure it first."""
    body = SpooledTemporaryFile(max_size=_PIECE)  # noqa: SIM115 (it lives as long as the request)
    while body.tell() <= limit and (piece := request.META["wsgi.input"].read(_PIECE)):
        body.write(piece)
    request.META["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)
    request._stream = body  # type: ignore[assignment]
