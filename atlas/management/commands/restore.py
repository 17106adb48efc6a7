import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from atlas.runtime.backups.restore import restore_backup


class Command(BaseCommand):
    help = "Load a file made by `atlas backup`. All of it is restored, or nothing changes."
    prepares_database = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="the backup file")
        parser.add_argument(
            "--replace",
            action="store_true",
            help="replace what this installation holds, after saving it in the data folder",
        )
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        saved = restore_backup(options["path"], replace=options["replace"])
        if options["json"]:
            self.stdout.write(
                json.dumps({"restored": str(options["path"]), "previous_data": saved and str(saved)})
            )
            return
        self.stdout.write(f"Restored {options['path']}. The backup's keys and accounts apply from now on.")
        if saved:
            self.stdout.write(f"The data that it replaced is saved in {saved}.")
