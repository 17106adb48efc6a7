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


def ensure_programs(layout: Layout) -> Path:
    """Return the folder that holds `postgres`, `pg_dump` and the rest."""
    prefix = layout.programs
    if not _is_installed(prefix):
        if not prefix.parent.exists():
            prefix.parent.mkdir(parents=True, exist_ok=True)
            prefix.parent.chmod(0o755)
        with FileLock(f"{prefix}.lock"):
            if not _is_installed(prefix):
                _install(prefix)
    return prefix / "bin"


def _is_installed(prefix: Path) -> bool:
    # The programs have their own path written into them, so a moved copy does not count.
    stamp = prefix / "installed-at"
    return stamp.exists() and stamp.read_text() == str(prefix)


def _install(prefix: Path) -> None:
    logger.info("Downloading Postgres %s and pgvector. This happens once.", MAJOR_VERSION)
    shutil.rmtree(prefix, ignore_errors=True)
    # A thread of its own, because the caller may be inside an event loop.
    with tempfile.TemporaryDirectory(dir=prefix.parent) as cache, ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(asyncio.run, _download(prefix, Path(cache))).result()
        except Exception as error:  # rattler's errors share no narrower base.
            raise Unavailable(
                f"Could not download Postgres from conda-forge ({error}). "
                "Check the network, or set DATABASE_URL to a Postgres that has pgvector."
            ) from error
    if is_root():
        subprocess.run(["chmod", "-R", "a+rX", prefix], check=True)
    (prefix / "installed-at").write_text(str(prefix))


async def _download(prefix: Path, cache: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        PACKAGES,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", execute_link_scripts=False)
