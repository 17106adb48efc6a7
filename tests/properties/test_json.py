import json

from hypothesis import given
from hypothesis import strategies as st

from atlas.api import json as atlas_json
from tests.properties.conftest import examples
from tests.properties.strategies import json_values

strings = st.text('\\",[{é', max_size=6)


def inner_values(value):
    """An empty list or object counts as holding one."""
    if not isinstance(value, dict | list):
        return 0
    items = value.values() if isinstance(value, dict) else value
    return max(1, len(items)) + sum(map(inner_values, items))


@examples(100)
@given(json_values(strings | st.integers(), strings, size=12).filter(inner_values))
def test_values_are_counted_without_parsing_whatever_the_strings_hold(monkeypatch, value):
    monkeypatch.setattr(atlas_json, "_SLICE", 7)
    source, count = json.dumps(value), inner_values(value)

    assert atlas_json.holds_more_values_than(source, count - 1)
    assert not atlas_json.holds_more_values_than(source, count)
