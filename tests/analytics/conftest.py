import pytest

MANUAL = [
    {
        "id": "kettle",
        "title": "Kettle",
        "text": "Descale the kettle monthly with citric acid.",
        "metadata": {"site": "north"},
    },
    {
        "id": "pump",
        "title": "Pump",
        "text": "Prime the garden pump before the first start in spring.",
        "metadata": {"site": "south"},
    },
    {
        "id": "tent",
        "title": "Tent",
        "text": "The Fernline tent weighs two kilograms and sleeps two people.",
        "metadata": {"site": "north"},
    },
]


@pytest.fixture
def notes(make_collection):
    return make_collection(MANUAL)


@pytest.fixture
def call(api):
    """Send a request that must succeed, and return its reply."""

    def send(route, body=None, *, client=api, **params):
        response = client.get(route, params) if body is None else client.post(route, body)
        assert response.status_code == 200, response.content
        return response.json()

    return send


@pytest.fixture
def ask(call, api):
    def search(query, *, collection="notes", client=api, **options):
        return call(f"collections/{collection}/search", {"query": query, **options}, client=client)

    return search
