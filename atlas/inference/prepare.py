"""The program that prepares one model: `python -m atlas.inference.prepare KIND NAME OUT DEVICE`."""

import logging
import os
import sys
import warnings
from pathlib import Path
from typing import cast

from atlas.inference.manifest import ERROR_FILE, Kind


def locate(name: str) -> str:
    """Return the name to load a model by. Fails before the slow import of torch."""
    if Path(name).is_dir():
        if not any((Path(name) / file).exists() for file in ("modules.json", "config.json")):
            raise LookupError("the folder has no modules.json or config.json.")
        return name

    from huggingface_hub import errors, hf_hub_download

    candidates = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    for repository in candidates:
        for file in ("config.json", "modules.json"):
            try:
                hf_hub_download(repository, file)
            except errors.LocalEntryNotFoundError as error:
                raise LookupError(
                    f"the model hub did not deliver it ({first_line(error.__cause__ or error)}). "
                    "Check the name and the network, or give a folder that holds the model."
                ) from error
            except (errors.HfHubHTTPError, errors.HFValidationError):
                continue
            return repository
    raise LookupError(
        "it is not a preset, a folder or a model that the hub offers. "
        "Check the name, and set HF_TOKEN for a private model."
    )


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300]


def main(kind: str, name: str, out: str, device: str) -> int:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        source = locate(name)
        from atlas.inference.export import export_model

        export_model(cast(Kind, kind), name, source, Path(out), device)
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # Whatever a model's loader raises must reach the caller as text.
        (Path(out) / ERROR_FILE).write_text(first_line(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
