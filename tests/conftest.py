import pytest
from rest_framework.test import APIClient

from atlas.keys import create_key

pytest_plugins = ["tests.runtime.fixtures", "tests.llm.standin"]


class Api(APIClient):
    """A client for the routes under /api/v1 that sends JSON with a key."""

    default_format = "json"

    def __init__(self, secret=None):
        super().__init__()
        self.secret = secret
        if secret:
            self.credentials(HTTP_AUTHORIZATION=f"Bearer {secret}")

    def generic(self, method, path, *args, **kwargs):
        return super().generic(method, path if path.startswith("/") else f"/api/v1/{path}", *args, **kwargs)


@pytest.fixture
def make_api(db):
    """Build a client whose key has the given scopes and limits."""

    def make(scopes=("read", "write", "admin"), collections=None, **limits):
        key, secret = create_key("test", scopes, all_collections=collections is None, **limits)
        for collection in collections or ():
            key.grants.create(collection=collection)
        client = Api(secret)
        client.key = key
        return client

    return make


@pytest.fixture
def api(make_api):
    return make_api()


@pytest.fixture(autouse=True)
def no_outside_llm(settings):
    """Keep a developer's own LLM settings out of the tests."""
    for name in ("PROVIDER", "MODEL", "API_KEY", "BASE_URL"):
        setattr(settings, f"ATLAS_LLM_{name}", "")
