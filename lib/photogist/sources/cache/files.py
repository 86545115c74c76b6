"""The files of the cache: MessagePack in a Zstandard frame, whose checksum detects damage."""

import logging
from compression import zstd
from typing import Any

import msgspec

from photogist.package_hash import hash_packages
from photogist.storage import filesystem

logger = logging.getLogger(__name__)

_COMPRESSION_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


def get_parser_version() -> str:
    """Return a hash of the code and rules that parse sources."""
    return hash_packages("photogist.sources", "photogist.images")


def read_cache_file[Value](location: str, value_type: type[Value]) -> Value | None:
    """Return the value at `location`, or None if the file is missing or damaged."""
    try:
        with filesystem.open_file(location) as file:
            return msgspec.msgpack.decode(zstd.decompress(file.read()), type=value_type)
    except (OSError, zstd.ZstdError, msgspec.DecodeError) as error:
        logger.debug("Cannot use the cache file %s: %s", location, error)
        return None


def write_cache_file(location: str, value: Any) -> None:
    filesystem.write_file(location, zstd.compress(msgspec.msgpack.encode(value), options=_COMPRESSION_OPTIONS))
