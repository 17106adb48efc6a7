from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DataError
from django.db.models import QuerySet
from rest_framework import exceptions, pagination, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from atlas.api.schema import schema_of
from atlas.api.serializers import StrictSerializer, TextField
from atlas.errors import InvalidInput

MAX_PAGE_SIZE = 500


class PageSerializer(StrictSerializer):
    """The query parameters of every list."""

    cursor = TextField(required=False, max_length=512)
    limit = serializers.IntegerField(default=100, min_value=1, max_value=MAX_PAGE_SIZE)


def paginate(request: Request, rows: QuerySet, *, ordering: str, describe: Callable[[Any], Any]) -> Response:
    """Answer with one page of `rows` as `{next, previous, results}`."""
    paginator = pagination.CursorPagination()
    paginator.ordering, paginator.page_size = ordering, 100
    paginator.page_size_query_param, paginator.max_page_size = "limit", MAX_PAGE_SIZE
    try:
        page = paginator.paginate_queryset(rows, request) or []
    except (exceptions.NotFound, ValueError, ValidationError, DataError):
        raise InvalidInput.in_field("cursor", "Use the cursor of a `next` or `previous` link.") from None
    return paginator.get_paginated_response([describe(row) for row in page])


def page_of(item_type: Any) -> dict[str, Any]:
    """Describe a page of a TypedDict's values for the OpenAPI schema."""
    links = {link: {"type": "string", "nullable": True} for link in ("next", "previous")}
    properties = {**links, "results": {"type": "array", "items": schema_of(item_type)}}
    return {"type": "object", "properties": properties, "required": list(properties)}
