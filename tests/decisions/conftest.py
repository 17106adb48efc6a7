import pytest

from decisions.engine.store import expire_config


@pytest.fixture(autouse=True)
def fresh_config():
    """A test's edits are rolled back unannounced, so the next reader must check the database."""
    expire_config()
    yield
    expire_config()


@pytest.fixture
def decide(api):
    def post(prompt, history=None, **fields):
        response = api.post("decide", {"prompt": prompt, "history": history, **fields})
        assert response.status_code == 200, response.json()
        return response.json()

    return post
