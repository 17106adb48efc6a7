"""The backup file: a ZIP that holds `manifest.json` and pg_dump's `database.dump`."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

from atlas.errors import InvalidInput

FORMAT = "atlas-backup"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
DUMP = "database.dump"


@dataclass(frozen=True, slots=True)
class BackupManifest:
    atlas_version: str
    created_at: str
    # The major version of pg_dump, which an older pg_restore cannot read.
    dump_version: int
    migrations: list[str]
    format: str = FORMAT
    format_version: int = FORMAT_VERSION


def read_manifest(path: Path) -> BackupManifest:
    """Check the whole file against its checksums, and return what it says of itself."""
    try:
        with zipfile.ZipFile(path) as archive:
            fields = json.loads(archive.read(MANIFEST))
            if fields["format"] != FORMAT:
                raise KeyError(FORMAT)
            if fields["format_version"] > FORMAT_VERSION:
                raise InvalidInput(f"{path} was made by a newer Atlas. Upgrade this one first.")
            archive.getinfo(DUMP)
            if archive.testzip():
                raise zipfile.BadZipFile
            return BackupManifest(**fields)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise InvalidInput(f"{path} is damaged, or is not a file that `atlas backup` made.") from error
