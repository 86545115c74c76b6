"""The published files of CLIP: their location, download and digests."""

from pathlib import Path

import huggingface_hub

from photogist.errors import UsageError
from photogist.features.hub import compute_sha256, download_file
from photogist.settings.text import TextSettings

REPOSITORY, REVISION = "laion/CLIP-ViT-B-32-laion2B-s34B-b79K", "1a25a446712ba5ee05982a381eed697ef9b435cf"
WEIGHTS_FILE, TOKENIZER_FILE = "model.safetensors", "tokenizer.json"
# The built-in maps and vocabulary are in the space of these weights. Any others would give meaningless scores.
PINNED_SHA256 = {
    WEIGHTS_FILE: "74813fbcdc750f235c9784c367ca1394d2a5c25eb0aac92761752ac239db7cff",
    TOKENIZER_FILE: "b556ac8c99757ffb677208af34bc8c6721572114111a6e0aaf5fa69ff0b8d842",
}
ERROR_HINT = (
    f"Put {WEIGHTS_FILE} and {TOKENIZER_FILE} from {REPOSITORY} in a directory and pass --set text.model=DIRECTORY."
)


def is_file_available(file_name: str, settings: TextSettings) -> bool:
    """Return True if `file_name` is in the directory `settings.model` or in the cache. This makes no request."""
    path = _get_local_path(file_name, settings)
    return path is not None and path.is_file()


def prepare_file(file_name: str, settings: TextSettings) -> Path:
    """Return the path of `file_name` after checking its digest. Without `settings.model`, download it if needed."""
    path, expected_digest = _get_local_path(file_name, settings), PINNED_SHA256[file_name]
    if path is None:
        return download_file(REPOSITORY, file_name, REVISION, expected_digest, ERROR_HINT)
    try:
        digest = compute_sha256(path)
    except OSError as error:
        raise UsageError(f"text.model: cannot read {path} ({error.strerror}). {ERROR_HINT}") from None
    if digest != expected_digest:
        hint = ERROR_HINT if settings.model else "Delete it and run the command again."
        raise UsageError(f"{path.resolve()} has the SHA-256 digest {digest}, not {expected_digest}. {hint}")
    return path


def _get_local_path(file_name: str, settings: TextSettings) -> Path | None:
    if settings.model:
        return Path(settings.model, file_name).expanduser()
    cached_path = huggingface_hub.try_to_load_from_cache(REPOSITORY, file_name, revision=REVISION)
    return Path(cached_path) if isinstance(cached_path, str) else None
