"""The state of the work that goes on behind the requests."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from atlas.models import ApiKey, Marker
from search.access import visible_collections
from search.collections import CollectionReply, describe_collection

# The heartbeat is due every 30 seconds, and may wait behind a long task.
JOBS_SILENT_AFTER = timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class JobState:
    name: str
    at: datetime | None
    error: str = ""


def backlogs(key: ApiKey | None = None) -> list[CollectionReply]:
    return [describe_collection(collection, key) for collection in visible_collections(key)]


def job_runs() -> list[JobState]:
    return [JobState(task.name, task.last_run_at) for task in PeriodicTask.objects.order_by("name")]


def jobs_are_running() -> bool:
    recently = timezone.now() - JOBS_SILENT_AFTER
    return Marker.objects.filter(name__in=[Marker.SCHEDULE, Marker.WORKER], at__gte=recently).exists()
