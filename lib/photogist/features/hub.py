"""Downloads of model files from huggingface.co, at a pinned revision and with a checked digest."""

import hashlib
import logging
from pathlib import Path

from photogist.errors import PhotogistError

logger = logging.getLogger(__name__)


def download_file(repository: str, file_name: str, revision: str, sha256: str | None, hint: str) -> Path:
    """Return the path of `file_name` in the hub's cache, and download it if it is not there.

    Raise `PhotogistError`, ending in `hint`, if that fails. Raise it also if the file's digest is not `sha256`.
    """
    import huggingface_hub  # Executors do not have it.

    logger.info("Downloading %s of the model %s into the cache.", file_name, repository)
    hub_logger = logging.getLogger("huggingface_hub")
    previous_level = hub_logger.level
    hub_logger.setLevel(logging.ERROR)  # Suppress its warnings; a failure is reported once, below.
    try:
        path = Path(huggingface_hub.hf_hub_download(repository, file_name, revision=revision))
    except Exception as error:  # The exceptions of the hub and of its HTTP client have no common base class.
        raise PhotogistError(f"Cannot fetch the model {repository} ({type(error).__name__}). {hint}") from None
    finally:
        hub_logger.setLevel(previous_level)
    if sha256 and (digest := compute_sha256(path)) != sha256:
        raise PhotogistError(
            f"{file_name} of {repository} has the SHA-256 digest {digest}, not {sha256}. "
            f"Delete {path.resolve()} and run the command again."
        )
    return path


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
