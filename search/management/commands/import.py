import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from search.management.progress import index_with_progress
from search.transfer.importing import import_collection
from search.transfer.layout import describe_counts


class Command(BaseCommand):
    help = "Create a collection from a file that `atlas export` wrote. Its vectors are used as they are."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "-c", "--collection", default="", metavar="NAME", help="Default: its name in the file."
        )
        parser.add_argument("--json", action="store_true", help="Print the report as JSON.")

    def handle(self, *args: Any, **given: Any) -> None:
        collection, counts = import_collection(given["file"], given["collection"])
        # Chunks that were pending when the export was made are finished now.
        index_with_progress(collection)
        if given["json"]:
            self.stdout.write(json.dumps({"collection": collection.name, "rows": counts}, indent=2))
        else:
            self.stdout.write(f"Imported '{collection.name}': {describe_counts(counts)}.")
