"""The program that prepares one model: `python -m atlas.inference.prepare KIND NAME OUT DEVICE`."""

import logging
import os
import sys
import warnings
from itertools import product
from pathlib import Path
from typing import cast

from atlas.inference.manifest import ERROR_FILE, Kind
from atlas.text import first_line

MODEL_FILES = ("config.json", "modules.json")
NOT_OFFERED = (401, 403, 404)
HUB_SECONDS = 60


def locate(name: str) -> str:
    """Return the name to load a model by. Fails before the slow import of torch."""
    if Path(name).is_dir():
        if not any((Path(name) / file).exists() for file in MODEL_FILES):
            raise LookupError("the folder has no modules.json or config.json.")
        return name

    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    candidates = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    for repository, file in product(candidates, MODEL_FILES):
        try:
            # One try: a download would retry for half a minute, while a request waits for the answer.
            get_hf_file_metadata(hf_hub_url(repository, file), timeout=HUB_SECONDS)
        except errors.HFValidationError:
            continue
        except Exception as error:  # The HTTP client's errors change with the library's version.
            if isinstance(cached := try_to_load_from_cache(repository, file), str):
                return str(Path(cached).parent)
            if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in NOT_OFFERED:
                continue
            raise LookupError(
                f"the model hub could not be reached ({first_line(error)}). "
                "Check the network, or give a folder that holds the model."
            ) from error
        return repository
    raise LookupError(
        "it is not a preset, a folder or a model that the hub offers. "
        "Check the name, and set HF_TOKEN for a private model."
    )


def choose_download_folder(out: Path) -> None:
    """A service account often has no home folder to keep the hub's usual cache in."""
    is_chosen = "HF_HOME" in os.environ or "XDG_CACHE_HOME" in os.environ
    if not is_chosen and not os.access(os.environ.get("HOME", ""), os.W_OK):
        os.environ["HF_HOME"] = str(out.parent / "downloads")


def main(kind: str, name: str, out: str, device: str) -> int:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    choose_download_folder(Path(out))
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
