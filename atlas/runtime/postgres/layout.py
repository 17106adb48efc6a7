"""Where the embedded server's files are, and which account runs it."""

import hashlib
import os
import pwd
import re
import stat
from dataclasses import dataclass
from pathlib import Path

MAJOR_VERSION = 18
ROLE = DATABASE = "atlas"
PORT = 5432
SOCKET_NAME = f".s.PGSQL.{PORT}"

# A socket's address holds about 100 bytes, and conda packages leave about 250 for their own path.
MAX_SOCKET_FOLDER_BYTES = 85
MAX_PROGRAMS_FOLDER_BYTES = 180


def is_root() -> bool:
    return os.geteuid() == 0


def _is_plain(path: Path, max_bytes: int) -> bool:
    return bool(re.fullmatch(rf"[\w/.@+-]{{1,{max_bytes}}}", str(path), re.ASCII))


def _anyone_can_enter(path: Path) -> bool:
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in (path, *path.parents) if folder.exists())


@dataclass(frozen=True, slots=True)
class Layout:
    home: Path

    @property
    def folder(self) -> Path:
        return self.home / "postgres"

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def log(self) -> Path:
        return self.folder / "server.log"

    @property
    def programs(self) -> Path:
        """The data folder holds the programs too, unless they could not run from there."""
        name = f"postgres-{MAJOR_VERSION}"
        usable = _is_plain(self.folder / name, MAX_PROGRAMS_FOLDER_BYTES)
        if is_root():
            return (
                self.folder if usable and _anyone_can_enter(self.folder) else Path("/var/cache/atlas")
            ) / name
        return (self.folder if usable else Path("~/.cache/atlas").expanduser()) / name

    @property
    def socket_folder(self) -> Path:
        """The socket lies in the private data directory. Clients reach a long path through a link."""
        if _is_plain(self.data, MAX_SOCKET_FOLDER_BYTES):
            return self.data
        digest = hashlib.sha256(os.fsencode(self.data)).hexdigest()[:16]
        return Path(f"/tmp/atlas-{os.geteuid()}") / digest

    def account(self) -> pwd.struct_passwd | None:
        """The account to switch to, since Postgres refuses to run as root."""
        if not is_root():
            return None
        if self.data.exists() and (owner := self.data.stat().st_uid):
            for account in pwd.getpwall():
                if account.pw_uid == owner:
                    return account
        try:
            return pwd.getpwnam("postgres")
        except KeyError:
            return pwd.getpwnam("nobody")
