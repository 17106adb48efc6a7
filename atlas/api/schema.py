"""What the OpenAPI schema says about every route."""

import re
from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent, resolve_type_hint
from rest_framework import serializers


class ErrorDetailSerializer(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField()

    def get_fields(self) -> dict[str, serializers.Field]:
        causes = serializers.ListField(child=serializers.CharField())
        return {**super().get_fields(), "fields": serializers.DictField(child=causes)}


class ErrorSerializer(serializers.Serializer):
    error = ErrorDetailSerializer()


def schema_of(reply_type: Any) -> dict[str, Any]:
    """Describe a reply from its TypedDict, for `extend_schema(responses={200: ...})`."""
    return resolve_type_hint(reply_type)


class BearerKey(OpenApiAuthenticationExtension):
    target_class = "atlas.api.auth.KeyAuthentication"
    name = "ApiKey"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


# The page's sections, by the last fixed part of a route that has one here. The settings give their order.
_SECTIONS = {
    "retrieve": "queries", "chat": "queries", "decide": "queries", "search": "queries",
    "documents": "documents", "files": "documents", "relations": "graph",
    "feedback": "analytics", "events": "analytics", "events.csv": "analytics", "users": "analytics",
}  # fmt: skip


class Schema(AutoSchema):
    def get_tags(self) -> list[str]:
        parts = self.path.replace("{name}/delete", "documents").split("/")
        return [_SECTIONS[part] for part in parts if part in _SECTIONS][-1:] or super().get_tags()

    def get_summary(self) -> str:
        """The first sentence of the view's docstring, which shows beside the route."""
        return re.split(r"(?<=\.)\s", self.get_description() or "")[0].replace("`", "")

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        if getattr(self.view, "is_alias", False):
            return None
        operation = super().get_operation(*args, **kwargs)
        if operation:
            error: ResolvedComponent = self.resolve_serializer(ErrorSerializer, "response")
            content = {"application/json": {"schema": error.ref}}
            operation["responses"]["default"] = {"description": "An error", "content": content}
        return operation
