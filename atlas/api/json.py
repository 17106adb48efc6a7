"""Reading and writing JSON bodies."""

import json
import math
import re
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import orjson
from rest_framework import negotiation, parsers, renderers
from rest_framework.utils.encoders import JSONEncoder

from atlas.errors import InvalidJSON, TooMuchJSON
from atlas.text import clean_json, nests_deeper_than

MAX_NESTING = 32
# Parsed, a value of three bytes can take a hundred, so a limit on bytes alone does not bound memory.
MAX_VALUES = 1_000_000
_SLICE = 1024 * 1024
_MAY_BE_UNSTORABLE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")


def parse_json(source: bytes | str) -> Any:
    """Parse JSON into values that Postgres can store."""
    check_value_count(source)
    too_deep = InvalidJSON(f"The JSON nests deeper than {MAX_NESTING} levels.")
    try:
        text = source.decode("utf-8-sig") if isinstance(source, bytes) else source
        value = json.loads(text, parse_float=_finite, parse_constant=_finite)
    except ValueError as error:
        raise InvalidJSON(f"This is not valid JSON in UTF-8: {error}") from None
    except RecursionError:
        raise too_deep from None
    if nests_deeper_than(value, MAX_NESTING):
        raise too_deep
    return clean_json(value) if _MAY_BE_UNSTORABLE.search(text) else value


def check_value_count(source: bytes | str) -> None:
    if holds_more_values_than(source, MAX_VALUES):
        cause = f"The JSON may hold {MAX_VALUES:,} values. Send it in smaller parts."
        raise TooMuchJSON(cause, fields={"body": [cause]})


def holds_more_values_than(source: bytes | str, limit: int) -> bool:
    """Tell without parsing: a comma or an opening bracket outside a string starts a value."""
    if len(source) <= limit:
        return False
    data = source.encode(errors="replace") if isinstance(source, str) else source
    if sum(map(data.count, b",[{")) <= limit:
        return False
    codes = np.frombuffer(data.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    count, starts_quoted = 0, False
    for start in range(0, len(codes), _SLICE):
        piece = codes[start : start + _SLICE]
        is_quoted = np.logical_xor.accumulate(piece == ord('"')) ^ starts_quoted
        count += int(np.isin(piece[~is_quoted], list(b",[{")).sum())
        if count > limit:
            return True
        starts_quoted = bool(is_quoted[-1])
    return False


def dump_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=JSONEncoder().default, option=orjson.OPT_UTC_Z)
    except orjson.JSONEncodeError:
        # Metadata may hold integers wider than the 64 bits that the fast encoder takes.
        return json.dumps(value, cls=JSONEncoder).encode()


def _finite(literal: str) -> float:
    number = float(literal)
    if not math.isfinite(number):
        raise ValueError(f"{literal[:40]} is not a finite number")
    return number


class JSONParser(parsers.BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        return parse_json(stream.read())


class JSONRenderer(renderers.BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Mapping | None = None
    ) -> bytes:
        return b"" if data is None else dump_json(data)


class AlwaysJSON(negotiation.DefaultContentNegotiation):
    """Speak JSON whatever the headers say: `curl -d` labels it as a form, and stream clients accept less."""

    def select_parser(self, request: Any, parsers: Any) -> Any:
        labelled = super().select_parser(request, parsers)
        return labelled or next((parser for parser in parsers if isinstance(parser, JSONParser)), None)

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type
