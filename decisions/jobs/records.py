"""Keeps each job's last run and counts, for the admin."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import wraps
from typing import ParamSpec

from django.db import transaction
from django.utils import timezone

from decisions.models import JobRecord

Counts = dict[str, int]
P = ParamSpec("P")


def recorded(name: str) -> Callable[[Callable[P, Counts]], Callable[P, Counts]]:
    """Record each call of a function that returns counts of what it did. A failure is recorded and raised."""

    def decorate(job: Callable[P, Counts]) -> Callable[P, Counts]:
        @wraps(job)
        def run(*args: P.args, **kwargs: P.kwargs) -> Counts:
            started = time.monotonic()
            try:
                counts = job(*args, **kwargs)
            except Exception as error:
                _record(name, started, {}, error=f"{type(error).__name__}: {error}"[:2000])
                raise
            _record(name, started, counts)
            return counts

        return run

    return decorate


def describe_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in counts.items())


@transaction.atomic
def _record(name: str, started: float, counts: Counts, error: str = "") -> None:
    record, _ = JobRecord.objects.select_for_update().get_or_create(name=name)
    totals = Counter(record.totals)
    totals.update(counts)
    record.finished_at, record.seconds = timezone.now(), round(time.monotonic() - started, 3)
    record.counts, record.totals, record.error = counts, dict(totals), error
    record.runs += 1
    record.save()
