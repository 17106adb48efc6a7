import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from atlas.errors import InvalidInput
from search.transfer.exporting import export_collection
from search.transfer.layout import describe_counts


class Command(BaseCommand):
    help = (
        "Write a collection to one file, with its vectors. `atlas import` loads it without embedding again."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, nargs="?", metavar="FILE", help="Default: NAME.atlas.gz")
        parser.add_argument("-c", "--collection", required=True, metavar="NAME")
        parser.add_argument("--force", action="store_true", help="Replace the file if it exists.")
        parser.add_argument("--json", action="store_true", help="Print the report as JSON.")

    def handle(self, *args: Any, **given: Any) -> None:
        name = given["collection"]
        path = given["file"] or Path(f"{name}.atlas.gz")
        if path.exists() and not (given["force"] and path.is_file()):
            raise InvalidInput(f"{path} exists. Name another file, or replace it with --force.")
        if not path.parent.is_dir():
            raise InvalidInput(f"There is no folder {path.parent}.")
        counts = export_collection(name, path)
        if given["json"]:
            self.stdout.write(json.dumps({"collection": name, "file": str(path), "rows": counts}, indent=2))
        else:
            self.stdout.write(f"Exported '{name}' to {path}: {describe_counts(counts)}.")
