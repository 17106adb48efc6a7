import json
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from atlas.errors import InvalidInput, suggest
from decisions.jobs import cleanup
from decisions.jobs.records import describe_counts

JOBS = {
    "results": cleanup.remove_expired_results,
    "llm": cleanup.remove_expired_llm_replies,
    "size": cleanup.trim_caches,
    "pending": cleanup.requeue_pending_chunks,
}


class Command(BaseCommand):
    help = "Run the cleanup jobs now, without waiting for their schedules."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "jobs",
            nargs="*",
            metavar="JOB",
            help="results: expired and outdated results. llm: expired LLM verdicts and expansions. "
            "size: the least recently used past the cap. pending: re-queue pending chunks. Default: all.",
        )
        parser.add_argument("--json", action="store_true", help="Print the counts as JSON.")

    def handle(self, *args: Any, jobs: list[str], **options: Any) -> None:
        for name in jobs:
            if name not in JOBS:
                raise InvalidInput(f"There is no job '{name}'. {suggest(name, JOBS)}")
        done = {name: JOBS[name]() for name in dict.fromkeys(jobs or JOBS)}
        lines = (f"{name:<8} {describe_counts(counts)}" for name, counts in done.items())
        self.stdout.write(json.dumps(done) if options["json"] else "\n".join(lines))
