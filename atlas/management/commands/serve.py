from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from atlas.runtime.serving import PARTS, serve


class Command(BaseCommand):
    help = "Run the API, the admin and the background jobs, setting up whatever is missing."
    requires_system_checks = []
    prepares_database = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=int, default=settings.ATLAS_PORT, help="default: ATLAS_PORT, or 8000"
        )
        parser.add_argument(
            "--only", choices=PARTS, action="append", help="run this part alone; may be given more than once"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        serve(settings.ATLAS_HOST, options["port"], options["only"] or PARTS, self._say)

    def _say(self, text: str) -> None:
        self.stdout.write(text + "\n")
        self.stdout.flush()
