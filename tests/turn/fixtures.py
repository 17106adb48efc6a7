import pytest

from decisions.turn.signals import turn_finished

ANIMALS = [
    {"id": "otter", "title": "Otters", "text": "Otters eat fish and crabs. Otters live for about 15 years.",
     "url": "https://zoo.example/otter", "metadata": {"site": "north"}},
    {"id": "tortoise", "title": "Tortoises", "text": "Tortoises eat leaves. Tortoises live for over 100 years.",
     "metadata": {"site": "south"}},
    {"id": "kettle", "title": "Kettle care", "text": "Descale the kettle monthly with white vinegar.",
     "metadata": {"site": "south"}},
]  # fmt: skip


@pytest.fixture
def animals(make_collection):
    return make_collection(ANIMALS)


@pytest.fixture
def retrieve(api):
    """Send a turn over HTTP and return the reply."""

    def send(prompt, client=api, route="retrieve", collection="notes", **fields):
        response = client.post(route, {"prompt": prompt, "collection": collection, **fields})
        assert response.status_code == 200, response.content
        return response.json()

    return send


@pytest.fixture
def announced():
    """The turns that were announced for analytics."""
    turns = []

    def keep(turn, **kwargs):
        turns.append(turn)

    turn_finished.connect(keep)
    yield turns
    turn_finished.disconnect(keep)


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


def ids(reply):
    return [hit["document_id"] for hit in reply["search"]["results"]]
