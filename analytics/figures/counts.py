"""Reads the counts of a window from the coarsest tallies that fit it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from analytics.figures.latency import Histogram, histograms, latency_counts
from analytics.figures.window import DAY, END, HOUR, Window, ceiling, floor, hours_kept_from
from analytics.models import Tally
from atlas import db

_SUM = """
WITH tally AS ({tallies})
SELECT false, key, sum(value::bigint)::bigint FROM tally, jsonb_each(counts) GROUP BY key
UNION ALL
SELECT true, key, sum(value::bigint)::bigint FROM tally, jsonb_each(latency) GROUP BY key
"""


@dataclass(frozen=True, slots=True)
class Counts:
    facts: Counter[str]
    latency: dict[str, Histogram]

    def under(self, family: str) -> dict[str, int]:
        """The counts of the facts named `family:value`, by value, most frequent first."""
        prefix = f"{family}:"
        found = ((name.removeprefix(prefix), n) for name, n in self.facts.items() if name.startswith(prefix))
        return dict(sorted(found, key=lambda pair: (-pair[1], pair[0])))


def read_counts(window: Window) -> Counts:
    window = _widen_to_what_is_kept(window)
    first, last = ceiling(window.since, HOUR), floor(window.until, HOUR)
    facts: Counter[str] = Counter()
    latency: Counter[str] = Counter()
    if first < last:
        sql, params = _tallies(replace(window, since=first, until=last)).query.sql_with_params()
        for is_latency, name, count in db.fetch(_SUM.format(tallies=sql), params):
            (latency if is_latency else facts)[name] = count
    # Parts of an hour have no tally, and are counted from their events.
    if window.since < first or last < window.until:
        edges = window.events().filter(Q(at__lt=first) | Q(at__gte=last)).exclude(facts=[])
        for event_facts, timings in edges.values_list("facts", "timings"):
            facts.update(event_facts)
            latency.update(latency_counts(timings))
    return Counts(facts, histograms(latency))


def read_series(window: Window, facts: Sequence[str], unit: str) -> dict[datetime, Counter[str]]:
    """Count some facts by `hour` or `day` of the local time zone. Periods with no requests are left out."""
    zone = timezone.get_current_timezone_name()
    # Daily tallies hold UTC's days. Any other zone's are added up from the hours, where those are kept.
    horizon = END if (unit, zone) == ("day", "UTC") else hours_kept_from(timezone.now())
    spans = Q(span=Tally.Span.PENDING) | Q(span=Tally.Span.HOUR, start__gte=horizon)
    spans |= Q(span=Tally.Span.DAY, start__lt=horizon)
    tallies = Tally.objects.filter(spans, window.origin, start__gte=window.since, start__lt=window.until)
    sql, params = tallies.values("start", "counts").query.sql_with_params()
    sums = ", ".join("coalesce(sum((counts -> %s::text)::bigint), 0)::bigint" for _ in facts)
    # Each sum would otherwise decompress the counts again.
    unpacked = f"SELECT start, counts || '{{}}' AS counts FROM ({sql}) AS stored OFFSET 0"
    rows = db.fetch(
        f"SELECT date_trunc(%s::text, start, %s::text), {sums} FROM ({unpacked}) AS tally GROUP BY 1",
        [unit, zone, *facts, *params],
    )
    return {start: Counter(dict(zip(facts, counts, strict=True))) for start, *counts in rows}


def _tallies(hours: Window) -> QuerySet:
    first, last = ceiling(hours.since, DAY), floor(hours.until, DAY)
    spans = Q(span=Tally.Span.PENDING, start__gte=hours.since, start__lt=hours.until)
    if first < last:
        spans |= Q(span=Tally.Span.DAY, start__gte=first, start__lt=last)
        spans |= Q(span=Tally.Span.HOUR, start__gte=hours.since, start__lt=first)
        spans |= Q(span=Tally.Span.HOUR, start__gte=last, start__lt=hours.until)
    else:
        spans |= Q(span=Tally.Span.HOUR, start__gte=hours.since, start__lt=hours.until)
    return Tally.objects.filter(spans, hours.origin).values("counts", "latency")


def _widen_to_what_is_kept(window: Window) -> Window:
    """Where the events or the hourly counts have expired, take the whole hour or day."""
    now, days = timezone.now(), settings.ATLAS_EVENT_RETENTION_DAYS

    def unit(moment: datetime) -> timedelta:
        if moment < hours_kept_from(now):
            return DAY
        return HOUR if days and moment < now - days * DAY else timedelta.resolution

    since, until = floor(window.since, unit(window.since)), ceiling(window.until, unit(window.until))
    return replace(window, since=since, until=until)
