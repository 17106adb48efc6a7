"""The data folder and the secrets kept in it."""

import os
import secrets
import tempfile
from pathlib import Path


def data_folder() -> Path:
    return Path(os.environ.get("ATLAS_HOME") or "~/.local/share/atlas").expanduser().resolve()


def generated_secret(name: str) -> str:
    """Return the secret of this name, creating it on first use in a file that only its owner reads."""
    path = data_folder() / "secrets" / name
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            # Linking fails if another process was first, so all of them agree on one value.
            try:
                os.link(draft.name, path)
            except FileExistsError:
                return path.read_text()
    return path.read_text()
