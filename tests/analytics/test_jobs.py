from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from analytics.events.recording import recorded_at
from analytics.models import Event, GapWording, Tally
from atlas.celery import app
from decisions.models import JobRecord
from tests.runtime.fixtures import eventually


def test_a_real_worker_runs_every_scheduled_job(worker, notes, ask, decide, call):
    with recorded_at(timezone.now() - timedelta(days=100)):
        ask("descale the kettle")
    ask("satellite orbit decay")
    call("feedback", {"id": decide("Who founded Oban?")["id"], "search_was_needed": True})
    jobs = {name: job["task"] for name, job in settings.ATLAS_SCHEDULES.items()}
    jobs = {name: task for name, task in jobs.items() if task.startswith("analytics.")}

    for task in jobs.values():
        app.send_task(task)
    records = JobRecord.objects.filter(name__in=jobs)
    eventually(lambda: records.count() == len(jobs), 90)

    assert set(records.values_list("error", flat=True)) == {""}
    assert records.get(name="Propose tuning").counts["labelled_turns"] == 1
    assert (Event.objects.count(), GapWording.objects.count()) == (2, 1)
    assert not Tally.objects.filter(span=Tally.Span.PENDING).exists()
