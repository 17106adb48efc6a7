"""Installs Postgres and pgvector from conda-forge, with no conda on the machine."""

import asyncio
import logging
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from atlas.errors import Unavailable
from atlas.runtime.postgres.layout import MAJOR_VERSION, Layout, is_root

logger = logging.getLogger(__name__)

PACKAGES = [f"postgresql {MAJOR_VERSION}.*", "pgvector >=0.8"]


class DownloadFailed(Exception):
    """Stands for rattler's errors, which share no base of their own."""


def ensure_programs(layout: Layout) -> Path:
    """Return the folder that holds `postgres`, `pg_dump` and the rest."""
    try:
        return ensure_packages(layout.programs, PACKAGES, f"Postgres {MAJOR_VERSION} and pgvector")
    except DownloadFailed as error:
        advice = "Check the network, or set DATABASE_URL to a Postgres that has pgvector."
        raise Unavailable(f"Could not download Postgres from conda-forge ({error}). {advice}") from error


def ensure_packages(prefix: Path, packages: list[str], title: str) -> Path:
    """Install the packages into `prefix` unless they are there, and return the folder of their programs."""
    if not _is_installed(prefix):
        if not prefix.parent.exists():
            prefix.parent.mkdir(parents=True, exist_ok=True)
            prefix.parent.chmod(0o755)
        with FileLock(f"{prefix}.lock"):
            if not _is_installed(prefix):
                logger.info("Downloading %s. This happens once.", title)
                _install(prefix, packages)
    return prefix / "bin"


def _is_installed(prefix: Path) -> bool:
    # The programs have their own path written into them, so a moved copy does not count.
    stamp = prefix / "installed-at"
    return stamp.exists() and stamp.read_text() == str(prefix)


def _install(prefix: Path, packages: list[str]) -> None:
    shutil.rmtree(prefix, ignore_errors=True)
    # A thread of its own, because the caller may be inside an event loop.
    with tempfile.TemporaryDirectory(dir=prefix.parent) as cache, ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(asyncio.run, _download(prefix, packages, Path(cache))).result()
        except Exception as error:
            raise DownloadFailed(error) from error
    if is_root():
        subprocess.run(["chmod", "-R", "a+rX", prefix], check=True)
    (prefix / "installed-at").write_text(str(prefix))


async def _download(prefix: Path, packages: list[str], cache: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", execute_link_scripts=False)
