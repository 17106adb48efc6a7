"""Answers 503 from any page while the database is out of reach."""

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from atlas.api.errors import as_atlas_error, error_response, is_api


class DatabaseOutageMiddleware(MiddlewareMixin):
    """The REST framework's views handle this themselves. The admin and plain views would give a 500."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        error = (
            as_atlas_error(exception) if isinstance(exception, OperationalError | InterfaceError) else None
        )
        if error is None:
            return None
        if is_api(request):
            return error_response(error)
        return HttpResponse(error.message, status=error.status, content_type="text/plain")
