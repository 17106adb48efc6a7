import pytest

from decisions.turn.signals import turn_finished
from search.signals import search_finished

MANUALS = [
    {
        "id": "kettle",
        "title": "Kettle [manual]",
        "text": "Fill it to the mark.\fDescale the kettle monthly with citric acid.",
        "url": "https://x.test/kettle (2)",
        "metadata": {"site": "south"},
    },
    {
        "id": "pump",
        "title": "Pump",
        "text": "Replace the pump seals every spring.",
        "metadata": {"site": "north"},
    },
]


@pytest.fixture
def manuals(live_server, make_collection):
    return make_collection(MANUALS, name="manuals", description="Appliance manuals")


@pytest.fixture
def callers():
    """Who each search or turn that analytics hears of was for."""
    heard = []

    def listen(caller=None, turn=None, **rest):
        heard.append(caller or turn.retrieval.request.caller)

    for signal in (search_finished, turn_finished):
        signal.connect(listen)
    yield heard
    for signal in (search_finished, turn_finished):
        signal.disconnect(listen)
