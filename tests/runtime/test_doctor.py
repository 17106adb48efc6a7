import json
from contextlib import suppress
from io import StringIO

import pytest
from django.core.management import call_command
from django.db.migrations.recorder import MigrationRecorder

from search.collections import create_collection
from search.ingest.documents import NewDocument, upsert_documents
from search.models import IndexState, PendingChunk
from tests.runtime.installation import Installation, free_port


@pytest.fixture
def doctor(db, settings, monkeypatch):
    settings.ATLAS_PORT = free_port()
    monkeypatch.setattr("atlas.runtime.doctor.checks.PING_SECONDS", 0.1)

    def ask(subject):
        with suppress(SystemExit):
            call_command("doctor", "--json", stdout=(printed := StringIO()))
        findings = json.loads(printed.getvalue())["checks"]
        return [
            f"{each['status']}: {each['message']} {each['advice']}"
            for each in findings
            if each["check"] == subject
        ]

    return ask


def test_a_stopped_server_is_a_warning_that_fails_only_a_strict_run(doctor):
    call_command("doctor", stdout=(printed := StringIO()))
    assert "Start it with `atlas serve`" in printed.getvalue()
    assert doctor("worker")[0].startswith("warning: No worker took a test job")
    with pytest.raises(SystemExit, match="1"):
        call_command("doctor", "--strict", stdout=StringIO())


def test_a_running_worker_answers(worker, doctor, monkeypatch):
    monkeypatch.setattr("atlas.runtime.doctor.checks.PING_SECONDS", 60)
    assert doctor("worker")[0].startswith("ok")


def test_pending_migrations_are_reported_and_not_applied(doctor):
    MigrationRecorder.Migration.objects.filter(app="sessions").delete()
    for _ in range(2):
        assert doctor("migrations")[0].startswith("error: 1 migration to apply")
    assert "Not checked" in doctor("collections")[0]


def test_collections_that_wait_failed_or_need_reindexing_are_named(doctor):
    upsert_documents(create_collection("notes"), [NewDocument(id="a", text="Bees in winter.")])
    assert doctor("collections")[0].startswith("warning: 'notes' has 1 chunk waiting")
    PendingChunk.objects.update(error="The model ran out of memory.")
    IndexState.objects.update(analyzer_version=0)
    stale, failed = doctor("collections")
    assert stale.startswith("error") and "`atlas reindex notes`" in stale
    assert failed.startswith("error") and "ran out of memory" in failed


def test_a_missing_model_is_reported_and_not_downloaded(doctor, settings, tmp_path):
    settings.ATLAS_MODELS_DIR = tmp_path
    assert doctor("models")[0].startswith("warning")
    assert not list(tmp_path.iterdir())


def test_the_llm_is_really_called(doctor, llm_server):
    llm_server.reply("ready")
    assert doctor("llm")[0].startswith("ok")
    assert len(llm_server.requests) == 1


def test_a_refused_llm_key_says_what_to_check(doctor, llm_server):
    llm_server.reply("no", status=401)
    [finding] = doctor("llm")
    assert finding.startswith("error") and "ATLAS_LLM_API_KEY" in finding


def test_listening_beyond_loopback_without_https_is_a_warning(doctor, settings):
    assert doctor("settings")[0].startswith("ok")
    settings.ATLAS_HOST = "0.0.0.0"
    assert "without HTTPS" in doctor("settings")[0]


def test_with_the_database_down_it_still_reports_and_exits_with_1(tmp_path):
    down = f"postgres://me@127.0.0.1:{free_port()}/db"
    finished = Installation(tmp_path / "home").run("doctor", "--json", DATABASE_URL=down)
    statuses = {finding["check"]: finding["status"] for finding in json.loads(finished.stdout)["checks"]}
    assert (finished.returncode, statuses["database"], statuses["llm"]) == (1, "error", "ok")


def test_web_providers_are_really_asked_and_a_failing_one_is_named(doctor, make_provider):
    make_provider("searxng")
    assert doctor("providers")[0].startswith("ok: searxng found")
    make_provider("brave").status = 401
    [finding] = doctor("providers")
    assert finding.startswith("error: brave") and "ATLAS_BRAVE_API_KEY" in finding
