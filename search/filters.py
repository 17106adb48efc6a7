"""Metadata filters, compiled to a SQL condition on a document's `metadata`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

from atlas.errors import InvalidInput, suggest
from atlas.text import clean_json, nests_deeper_than

MAX_DEPTH = 16
MAX_CONDITIONS = 1000
MAX_VALUES = 100_000
MAX_FIELD_CHARS = 1000
_COMPARISONS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_FIELD_OPERATORS = ("$eq", "$ne", "$in", "$nin", "$exists", "$contains", "$not", *_COMPARISONS)
_LOGICAL_OPERATORS = ("$and", "$or", "$not")

Filters = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Condition:
    """SQL that is never null, so that negating it is safe."""

    sql: str
    params: tuple[Any, ...] = ()
    fields: frozenset[str] = frozenset()

    def negated(self) -> "Condition":
        return Condition(f"NOT ({self.sql})", self.params, self.fields)

    def for_queryset(self) -> RawSQL:
        return RawSQL(self.sql, self.params, output_field=BooleanField())


def all_of(*filters: Filters | None) -> dict[str, Any]:
    given = [dict(one) for one in filters if one]
    return {"$and": given} if len(given) > 1 else next(iter(given), {})


def check_filters(filters: Any) -> dict[str, Any]:
    """Return a caller's filters if they are well formed and within the limits."""
    if nests_deeper_than(filters, MAX_DEPTH):
        raise _invalid(f"They may nest {MAX_DEPTH} levels deep.")
    if _count_conditions(filters) > MAX_CONDITIONS:
        raise _invalid(f"They may hold {MAX_CONDITIONS:,} conditions. Use $in for a list of values.")
    try:
        json.dumps(filters, allow_nan=False)
    except (TypeError, ValueError) as error:
        # A route's parser lets neither through, but MCP's and a Python caller do.
        raise _invalid(f"They may hold only JSON values and finite numbers: {error}.") from None
    cleaned = clean_json(filters)
    compile_filters(cleaned)
    return cleaned


def _count_conditions(filters: Any) -> int:
    if not isinstance(filters, Mapping):
        return 1
    parts = (
        part
        for name, operand in filters.items()
        for part in (operand if name in _LOGICAL_OPERATORS and isinstance(operand, list) else [operand])
    )
    return max(1, sum(map(_count_conditions, islice(parts, MAX_CONDITIONS + 1))))


def compile_filters(filters: Any) -> Condition:
    if not isinstance(filters, Mapping):
        raise _invalid('Expected an object such as {"site": "south"}.')
    return _join("AND", [_clause(str(name), operand) for name, operand in filters.items()])


def _clause(name: str, operand: Any) -> Condition:
    if name == "$not":
        return compile_filters(operand).negated()
    if name in _LOGICAL_OPERATORS:
        if not isinstance(operand, list) or not operand:
            raise _invalid(f"{name} takes a list of one or more filters.")
        return _join(name[1:].upper(), [compile_filters(inner) for inner in operand])
    if name.startswith("$"):
        raise _invalid(f"Expected a field name or one of {', '.join(_LOGICAL_OPERATORS)}, not '{name[:80]}'.")
    if len(name) > MAX_FIELD_CHARS:
        raise _invalid(f"A field's name may have {MAX_FIELD_CHARS:,} characters.")
    tests = operand if isinstance(operand, Mapping) else {"$eq": operand}
    if not tests:
        raise _invalid(f"'{name[:80]}' has no condition.")
    joined = _join("AND", [_test(name, operator, value) for operator, value in tests.items()])
    return Condition(joined.sql, joined.params, frozenset([name]))


def _test(field: str, operator: str, value: Any) -> Condition:
    def refuse(expected: str) -> InvalidInput:
        return _invalid(f"{operator} on '{field[:80]}' takes {expected}.")

    if operator in ("$ne", "$nin"):
        return _test(field, {"$ne": "$eq", "$nin": "$in"}[operator], value).negated()
    if operator == "$not":
        return _clause(field, value).negated()
    if operator == "$eq":
        if "." in field or isinstance(value, dict | list):
            return _test(field, "$in", [value])
        # In this form the index on metadata applies.
        matches = (json.dumps({field: value}), json.dumps({field: [value]}))
        return Condition("metadata @> %s::jsonb OR metadata @> %s::jsonb", matches)
    if operator == "$in":
        if not isinstance(value, list) or len(value) > MAX_VALUES:
            raise refuse(f"a list of up to {MAX_VALUES:,} values")
        values = [json.dumps(item) for item in value]
        items = "jsonb_array_elements(CASE jsonb_typeof(@) WHEN 'array' THEN @ END) AS item"
        among = "= ANY(%s::text[]::jsonb[])"
        return _on(field, f"@ {among} OR EXISTS (SELECT FROM {items} WHERE item {among})", values, values)
    if operator == "$exists":
        if not isinstance(value, bool):
            raise refuse("true or false")
        present = _on(field, "@ IS NOT NULL")
        return present if value else present.negated()
    if operator == "$contains":
        items = json.dumps(value if isinstance(value, list) else [value])
        in_list = _on(field, "jsonb_contains(@, %s::jsonb)", items)
        if not isinstance(value, str):
            return in_list
        in_text = _on(field, "jsonb_typeof(@) = 'string' AND strpos(@ #>> '{}', %s) > 0", value)
        return _join("OR", [in_list, in_text])
    if operator in _COMPARISONS:
        sign = _COMPARISONS[operator]
        if isinstance(value, str):
            return _on(field, f"jsonb_typeof(@) = 'string' AND (@ #>> '{{}}') COLLATE \"C\" {sign} %s", value)
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise refuse("a number, or text such as an ISO date")
        return _on(field, f"jsonb_typeof(@) = 'number' AND @ {sign} %s::jsonb", json.dumps(value))
    hint = (
        suggest(operator, _FIELD_OPERATORS) if operator.startswith("$") else "Write a nested field as 'a.b'."
    )
    raise _invalid(f"Unknown operator '{operator[:80]}' on '{field[:80]}'. {hint}")


def field_value(field: str) -> Condition:
    """SQL for a field's value. A dotted name is first taken literally, then as a path."""
    if "." not in field:
        return Condition("(metadata -> %s::text)", (field,))
    return Condition("coalesce(metadata -> %s::text, metadata #> %s::text[])", (field, field.split(".")))


def _on(field: str, template: str, *values: Any) -> Condition:
    """Put the field's value at each `@` of the template, and the values at its `%s` marks."""
    target, remaining = field_value(field), list(values)
    params: list[Any] = []
    for index, piece in enumerate(template.split("@")):
        params += target.params if index else ()
        params += [remaining.pop(0) for _ in range(piece.count("%s"))]
    return Condition(f"coalesce({template.replace('@', target.sql)}, false)", tuple(params))


def _join(operator: str, conditions: list[Condition]) -> Condition:
    return Condition(
        f" {operator} ".join(f"({condition.sql})" for condition in conditions) or "true",
        tuple(param for condition in conditions for param in condition.params),
        frozenset().union(*(condition.fields for condition in conditions)),
    )


def _invalid(cause: str) -> InvalidInput:
    return InvalidInput.in_field("filters", cause)
