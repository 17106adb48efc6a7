"""What the OpenAPI schema says about every route."""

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


class Schema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        if getattr(self.view, "is_alias", False):
            return None
        operation = super().get_operation(*args, **kwargs)
        if operation:
            error: ResolvedComponent = self.resolve_serializer(ErrorSerializer, "response")
            content = {"application/json": {"schema": error.ref}}
            operation["responses"]["default"] = {"description": "An error", "content": content}
        return operation
