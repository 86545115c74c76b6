"""Paths of the downloaded JARs and models, and of the features that `summarize` keeps."""

import os
import sys
from pathlib import Path

from platformdirs import user_cache_path

# deploy/pack.sh copies the downloads here, so that a packed environment includes them. Read-only at run time.
BUNDLED_DIRECTORY = Path(sys.prefix, "share", "photogist")


def get_cache_directory() -> Path:
    """Return `PHOTOGIST_CACHE`, or the platform's user cache directory if that variable is unset."""
    return Path(os.environ.get("PHOTOGIST_CACHE") or user_cache_path("photogist"))


def get_cache_path(name: str) -> Path:
    """Return the path of `name` in `BUNDLED_DIRECTORY` if it exists there, or else in the cache directory."""
    return BUNDLED_DIRECTORY / name if (BUNDLED_DIRECTORY / name).exists() else get_cache_directory() / name


def get_feature_cache_directory() -> Path:
    """Return `PHOTOGIST_FEATURE_CACHE`, or `features` in the cache directory if that variable is unset."""
    return Path(os.environ.get("PHOTOGIST_FEATURE_CACHE") or get_cache_directory() / "features")
