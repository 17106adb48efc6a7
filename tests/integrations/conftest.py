import pytest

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
