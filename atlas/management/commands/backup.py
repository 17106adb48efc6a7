import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from atlas.runtime.backups.backup import create_backup, dated_name


class Command(BaseCommand):
    help = "Save collections, keys, accounts and events to one file. Atlas may go on serving meanwhile."
    # A backup taken before an upgrade must not apply that upgrade's migrations.
    prepares_database = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path",
            type=Path,
            nargs="?",
            default=Path(),
            help="a file, or a folder for a dated file (default: .)",
        )
        parser.add_argument("--force", action="store_true", help="overwrite the file if it exists")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["path"].absolute()
        if path.is_dir():
            path /= dated_name()
        manifest = create_backup(path, overwrite=options["force"])
        size = path.stat().st_size
        if options["json"]:
            self.stdout.write(
                json.dumps({"path": str(path), "bytes": size, "created_at": manifest.created_at})
            )
        else:
            self.stdout.write(f"Saved {path} ({size / 1e6:,.1f} MB).")
