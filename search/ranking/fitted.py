"""The coefficients that `benchmarks/retrieval` fits, shipped in `fitted.json`."""

import json
from functools import cache
from pathlib import Path
from typing import Any

PATH = Path(__file__).with_suffix(".json")


@cache
def fitted(part: str) -> dict[str, Any]:
    return json.loads(PATH.read_text())[part]
