"""Times the admin's pages over a large log: python -m benchmarks.analytics.dashboard

The log is made of copies of the demo's real events, dated over 90 days and dealt to ten pairs of
collection and key. Two in a hundred keep their labels. The gaps get a long tail of made-up wordings.
"""

import argparse
import os
import statistics
import time

import psutil
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from analytics.demo.traffic import send_demo_traffic
from analytics.figures.latency import latency_counts
from analytics.figures.rollup import roll_up
from analytics.models import Event
from atlas.api.json import dump_json
from atlas.keys import create_key
from benchmarks.database import scratch_database
from benchmarks.tables import print_head, print_row

_COPY = """
WITH drawn AS MATERIALIZED (
    SELECT now() - interval '90 days' * (1 - n::float / %(events)s) AS at, n, random() < %(labelled)s AS labelled,
        floor(random() * %(originals)s)::int AS original, floor(random() * 10)::int AS origin,
        floor(exp(random() * ln(10000)))::bigint AS wording
    FROM generate_series(1, %(events)s) AS n
), copied AS (
    INSERT INTO analytics_event (
        id, at, collection_id, key_id, key_limits, is_demo, kind, channel, request_id, collection, key_name, "user",
        conversation_id, outcome, should_search, decision_confidence, gap_key, is_labelled, search_was_needed,
        label_pool, helpful, facts, prompt, query, timings, detail
    )
    SELECT gen_random_uuid(), drawn.at, 1 + origin / 2, origin, '', false, kind, 'api', '', collection, '',
        'user ' || n %% 20000, 'talk ' || n / 3, outcome, should_search, decision_confidence,
        CASE WHEN gap_key IS NOT NULL THEN (1 + origin / 2) * 100000 + wording END, labelled AND is_labelled,
        CASE WHEN labelled THEN search_was_needed END, CASE WHEN labelled THEN label_pool ELSE '' END,
        CASE WHEN labelled THEN helpful END, facts, prompt, query, timings, detail
    FROM drawn JOIN originals USING (original) ORDER BY n
)
INSERT INTO analytics_tally (span, start, collection_id, key_id, key_limits, is_demo, counts, latency)
SELECT 'pending', drawn.at, 1 + origin / 2, origin, '', false, counts, latency
FROM drawn JOIN originals USING (original) ORDER BY n
"""
_GROUP = """
INSERT INTO analytics_gapwording (gap_key, collection_id, "group", model, created_at)
SELECT DISTINCT gap_key, collection_id, gap_key / 3 * 3, '', now() FROM analytics_event WHERE gap_key IS NOT NULL
ON CONFLICT DO NOTHING
"""
PAGES = [
    "/admin/",
    "/admin/?range=24h",
    "/admin/?range=30d",
    "/admin/?range=90d",
    "/admin/?range=90d&collection=1",
    "/admin/analytics/gaps/?range=90d",
    "/admin/analytics/events/?range=90d",
    "/admin/analytics/events/?range=90d&fact=compromise",
    "/admin/analytics/review/",
    "/admin/analytics/review/?queue=uncertain",
    "/admin/analytics/review/?queue=suspicious",
    "/api/v1/analytics/summary",
    "/metrics",
]


def fill(events: int) -> None:
    originals = sum(send_demo_traffic(300, days=1, seed=0))
    labelled = 0.02 * originals / Event.objects.filter(is_labelled=True).count()
    with connection.cursor() as cursor:
        cursor.execute(
            "CREATE TEMPORARY TABLE originals AS SELECT row_number() OVER () - 1 AS original, *, "
            "NULL::jsonb AS counts, NULL::jsonb AS latency FROM analytics_event"
        )
        for event in Event.objects.all():
            counts = [
                dump_json(one).decode()
                for one in (dict.fromkeys(event.facts, 1), latency_counts(event.timings))
            ]
            cursor.execute(
                "UPDATE originals SET counts = %s, latency = %s WHERE id = %s", [*counts, event.pk]
            )
        cursor.execute(_COPY, {"events": events, "originals": originals, "labelled": labelled})
        cursor.execute(_GROUP)
        cursor.execute("ANALYZE")
        started = time.perf_counter()
        roll_up()
        print(f"Rolled up {events:,} events in {time.perf_counter() - started:.0f} s.")
        cursor.execute("VACUUM ANALYZE")


def time_pages(runs: int) -> None:
    client = Client(HTTP_HOST="localhost", HTTP_AUTHORIZATION=f"Bearer {create_key('benchmark')[1]}")
    client.force_login(User.objects.get_or_create(username="benchmark", is_staff=True, is_superuser=True)[0])
    with connection.cursor() as cursor:
        # With no parallel workers, this process and one Postgres process do all of a page's work.
        cursor.execute("SET max_parallel_workers_per_gather = 0")
        cursor.execute("SELECT pg_size_pretty(pg_total_relation_size('analytics_event')), pg_backend_pid()")
        size, backend = cursor.fetchone()
    labelled, gaps = Event.objects.filter(is_labelled=True), Event.objects.filter(gap_key__isnull=False)
    print(f"{Event.objects.count():,} events ({size}), {labelled.count():,} labelled, {gaps.count():,} gaps.")
    print(f"Load average {os.getloadavg()[0]:.1f}. Medians of {runs}, in ms.")
    print_head("Page", "Elapsed", "Processor time")
    for address in PAGES:
        times = []
        for _ in range(runs):
            started, used = time.perf_counter(), processor_seconds(backend)
            response = client.get(address)
            times.append((time.perf_counter() - started, processor_seconds(backend) - used))
            assert response.status_code == 200, (address, response.status_code)
        elapsed, processor = (1000 * statistics.median(column) for column in zip(*times, strict=True))
        print_row(f"`{address}`", round(elapsed), round(processor))


def processor_seconds(backend: int) -> float:
    """Unlike elapsed time, this holds on a busy machine. It needs Postgres on the same one."""
    return time.process_time() + sum(psutil.Process(backend).cpu_times()[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--keep", action="store_true", help="Keep the database, and use it again if it is there."
    )
    options = parser.parse_args()
    with scratch_database("dashboard", keep=options.keep):
        if not Event.objects.exists():
            fill(options.events)
        time_pages(options.runs)


if __name__ == "__main__":
    main()
