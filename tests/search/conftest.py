import pytest


@pytest.fixture
def ask(api):
    """Search over HTTP and return the reply."""

    def send(query, collection="notes", client=api, **options):
        response = client.post(f"collections/{collection}/search", {"query": query, **options})
        assert response.status_code == 200, response.content
        return response.json()

    return send


@pytest.fixture
def found(ask):
    """The ids of the documents that a search returns, in order."""
    return lambda query, **options: [hit["document_id"] for hit in ask(query, **options)["results"]]


@pytest.fixture
def put(api):
    def send(*documents, collection="notes", **options):
        response = api.post(f"collections/{collection}/documents", {"documents": documents, **options})
        assert response.status_code == 200, response.content
        return response.json()

    return send
