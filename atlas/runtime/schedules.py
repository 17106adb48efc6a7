"""The periodic jobs that Atlas comes with."""

from typing import Any

from django.conf import settings
from django.db import connection
from django_celery_beat.models import CrontabSchedule, IntervalSchedule, PeriodicTask

CRONTAB_FIELDS = ("minute", "hour", "day_of_month", "month_of_year", "day_of_week")


def create_missing_schedules(**signal_arguments: Any) -> None:
    """Add the jobs of ATLAS_SCHEDULES. Those that exist keep what an operator made of them."""
    if PeriodicTask._meta.db_table not in connection.introspection.table_names():
        return
    existing = dict(PeriodicTask.objects.values_list("name", "task"))
    for name, job in settings.ATLAS_SCHEDULES.items():
        if name not in existing and job["task"] not in existing.values():
            PeriodicTask.objects.create(name=name, task=job["task"], **_timing(job))


def _timing(job: dict[str, Any]) -> dict[str, Any]:
    if "crontab" in job:
        fields = dict(zip(CRONTAB_FIELDS, job["crontab"].split(), strict=True))
        return {"crontab": CrontabSchedule.objects.create(**fields)}
    interval = IntervalSchedule.objects.create(every=job["seconds"], period=IntervalSchedule.SECONDS)
    # Runs that pile up while no worker is there are dropped, since a newer one follows.
    return {"interval": interval, "expire_seconds": max(10 * job["seconds"], 600)}
