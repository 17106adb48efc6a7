"""A disk with less room than Atlas wants. test_installation.py fills a real one, where it may mount one."""

import errno

import pytest

from atlas import db
from atlas.runtime.doctor.checks import check_disk
from search.api import documents
from search.models import ChunkVector
from search.tasks import index_pending

NEW = {"documents": [{"text": "Oil the pump."}]}


def test_below_the_reserve_writes_and_indexing_wait_and_searches_go_on(
    make_collection, api, settings, caplog
):
    if settings.DATABASE_URL:
        pytest.skip("Atlas cannot see the disk of an outside database.")
    collection = make_collection(["Descale the kettle monthly."], wait=False)
    settings.ATLAS_MIN_FREE_MB = 10**12

    refused = api.post("collections/notes/documents", NEW)
    assert refused.status_code == 503 and "disk is full" in refused.json()["error"]["message"]
    index_pending(collection.pk)
    assert "Indexing is paused" in caplog.text and not ChunkVector.objects.exists()
    [finding] = check_disk()
    assert finding.status == "error" and "ATLAS_MIN_FREE_MB" in finding.message
    assert len(api.post("collections/notes/search", {"query": "kettle"}).json()["results"]) == 1

    settings.ATLAS_MIN_FREE_MB = 0
    assert api.post("collections/notes/documents", NEW).json()["created"] == 1
    index_pending(collection.pk)
    assert ChunkVector.objects.count() == 2


def fail_in_postgres(*arguments, **options):
    db.execute("DO $$ BEGIN RAISE disk_full; END $$")


def fail_in_a_file(*arguments, **options):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("fail", [fail_in_postgres, fail_in_a_file])
def test_a_write_that_runs_out_of_room_says_so(make_collection, api, monkeypatch, fail):
    make_collection()
    monkeypatch.setattr(documents, "upsert_documents", fail)
    refused = api.post("collections/notes/documents", NEW)
    assert refused.status_code == 503 and "disk is full" in refused.json()["error"]["message"]
