"""Finds the changes to an OpenAPI schema that would break a client of the earlier one."""

import json
import math

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer

LOWER_BOUNDS = ("minimum", "minLength", "minItems")
UPPER_BOUNDS = ("maximum", "maxLength", "maxItems")


def current_schema():
    return json.loads(OpenApiJsonRenderer().render(SchemaGenerator().get_schema(public=True)))


def breaking_changes(old, new):
    new_paths = _inlined(new["paths"], new)
    for path, operations in _inlined(old["paths"], old).items():
        for method, before in operations.items():
            where = f"{method.upper()} {path}"
            if after := new_paths.get(path, {}).get(method):
                yield from _in_operation(before, after, where)
            else:
                yield f"{where} is gone"


def _inlined(node, document):
    if isinstance(node, list):
        return [_inlined(one, document) for one in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _inlined(document["components"]["schemas"][node["$ref"].rpartition("/")[2]], document)
    inlined = {key: _inlined(value, document) for key, value in node.items()}
    # The generator wraps a reference in `allOf` to give it a description or a default.
    for part in inlined.pop("allOf", ()):
        inlined = part | inlined
    return inlined


def _in_operation(old, new, where):
    if old["operationId"] != new["operationId"]:
        yield f"{where} has another operationId, which names it in generated clients"
    yield from _in_request(_parameters(old), _parameters(new), f"{where} parameters")
    before, after = old.get("requestBody", {}), new.get("requestBody", {})
    if after.get("required") and not before.get("required"):
        yield f"{where} now requires a body"
    yield from _in_content(before, after, f"{where} body", _in_request)
    for status, reply in old["responses"].items():
        if status in new["responses"]:
            yield from _in_content(reply, new["responses"][status], f"{where} {status}", _in_reply)
        else:
            yield f"{where} no longer answers {status}"


def _parameters(operation):
    given = operation.get("parameters", [])
    return {
        "properties": {one["name"]: one["schema"] for one in given},
        "required": [one["name"] for one in given if one.get("required")],
    }


def _in_content(old, new, where, compare):
    for media_type, before in old.get("content", {}).items():
        if after := new.get("content", {}).get(media_type):
            yield from compare(before["schema"], after["schema"], where)
        else:
            yield f"{where} is no longer {media_type}"


def _in_request(old, new, where):
    """All that was accepted still is, and what is left out still means the same."""
    if "default" in old and old["default"] != new.get("default"):
        yield f"{where} has another default"
    if "oneOf" in old or "oneOf" in new:
        for before in _forms(old):
            if all(any(_in_request(before, after, where)) for after in _forms(new)):
                yield f"{where} no longer accepts one of its forms"
        return
    yield from _in_values(old, new, where, "accepts less")
    for bound in (*LOWER_BOUNDS, *UPPER_BOUNDS):
        sign = 1 if bound in UPPER_BOUNDS else -1
        if bound in new and sign * new[bound] < sign * old.get(bound, sign * math.inf):
            yield f"{where} has a tighter {bound}"
    if new.get("pattern") not in (None, old.get("pattern")):
        yield f"{where} has another pattern"
    for name in sorted(set(new.get("required", ())) - set(old.get("required", ()))):
        yield f"{where}.{name} is now required"
    yield from _in_members(old, new, where, _in_request)


def _in_reply(old, new, where):
    """All that was promised still is."""
    if "oneOf" in old or "oneOf" in new:
        for after in _forms(new):
            if all(any(_in_reply(before, after, where)) for before in _forms(old)):
                yield f"{where} has a new form"
        return
    yield from _in_values(new, old, where, "may hold more")
    optional = new.get("properties", {}).keys() - set(new.get("required", ()))
    for name in sorted(optional & set(old.get("required", ()))):
        yield f"{where}.{name} may now be missing"
    yield from _in_members(old, new, where, _in_reply)


def _forms(schema):
    return [{"nullable": schema.get("nullable"), **form} for form in schema.get("oneOf", [schema])]


def _in_values(sent, understood, where, verdict):
    """Whether each value that one side may send is one that the other understands."""
    types = (sent.get("type"), understood.get("type"))
    if types[1] not in (None, types[0]) and types != ("integer", "number"):
        yield f"{where} {verdict}: its type differs"
    if types[1] and sent.get("nullable") and not understood.get("nullable"):
        yield f"{where} {verdict}: null"
    if "enum" in understood and not set(sent.get("enum", [...])) <= set(understood["enum"]):
        yield f"{where} {verdict}: its choices differ"


def _in_members(old, new, where, compare):
    for name, before in old.get("properties", {}).items():
        if name in new.get("properties", {}):
            yield from compare(before, new["properties"][name], f"{where}.{name}")
        else:
            yield f"{where}.{name} is gone"
    for key in ("items", "additionalProperties"):
        if isinstance(old.get(key), dict) and isinstance(new.get(key, {}), dict):
            yield from compare(old[key], new.get(key, {}), f"{where}[]")
