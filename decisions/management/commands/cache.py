import json
from argparse import ArgumentParser
from collections.abc import Mapping
from typing import Any

from django.core.management.base import BaseCommand

from atlas.errors import InvalidInput
from decisions.cache.upkeep import get_stats, purge


class Command(BaseCommand):
    help = "Show the search cache's statistics, or purge it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", nargs="?", choices=["stats", "purge"], default="stats")
        parser.add_argument("--collection", help="Only this collection's entries.")
        parser.add_argument("--namespace", help="Purge only this namespace.")
        parser.add_argument("--json", action="store_true", help="Print JSON.")

    def handle(
        self, *args: Any, action: str, collection: str | None, namespace: str | None, **options: Any
    ) -> None:
        figures: Mapping[str, object]
        if action == "purge":
            figures = {"deleted": purge(collection=collection, namespace=namespace)}
        elif namespace is None:
            figures = get_stats(collection)
        else:
            raise InvalidInput("Statistics are kept by collection. --namespace is for purge.")
        lines = (
            f"{name.replace('_', ' '):<20} {'-' if value is None else value}"
            for name, value in figures.items()
        )
        self.stdout.write(json.dumps(figures) if options["json"] else "\n".join(lines))
