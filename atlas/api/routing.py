from django.urls import URLPattern, path
from rest_framework.views import APIView


def route(pattern: str, view: type[APIView]) -> list[URLPattern]:
    """Serve a view with and without a trailing slash, since a redirect would lose a POST's body."""
    # The subclass keeps the second spelling out of the OpenAPI schema.
    twin: type[APIView] = type(view.__name__, (view,), {"is_alias": True})
    return [path(pattern, view.as_view()), path(f"{pattern}/", twin.as_view())]
