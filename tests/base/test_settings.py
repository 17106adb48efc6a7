import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from atlas import settings


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ATLAS_LOG_LEVEL", "chatty"),
        ("ATLAS_LOG_FORMAT", "xml"),
        ("ATLAS_TIME_ZONE", "Paris"),
        ("ATLAS_TIME_ZONE", "Europe"),
    ],
)
def test_a_wrong_choice_names_its_setting(monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    with pytest.raises(ImproperlyConfigured, match=f"{name} must be"):
        runpy.run_path(settings.__file__)


def test_the_log_level_may_be_in_lower_case(monkeypatch):
    monkeypatch.setenv("ATLAS_LOG_LEVEL", "debug")

    assert runpy.run_path(settings.__file__)["LOGGING"]["loggers"]["atlas"]["level"] == "DEBUG"
