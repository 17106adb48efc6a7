"""Output and options that the commands share."""

import json
import re
from collections.abc import Sequence
from typing import Any

from atlas.api.json import parse_json
from atlas.errors import InvalidInput, InvalidJSON

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\s]+")


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def one_line(text: str) -> str:
    """Users' text, without the control characters that would steer a terminal."""
    return _CONTROL.sub(" ", text).strip()


def as_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[one_line(str(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def json_option(name: str, text: str | None) -> Any:
    try:
        return None if text is None else parse_json(text)
    except InvalidJSON as error:
        raise InvalidInput.in_field(name, error.message) from None
