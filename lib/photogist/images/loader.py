"""Formatting of image paths, and loading of the images that they refer to.

A path is a file location or has one of these forms. Sorted paths read a container sequentially.

    shard.tar#!tar/OFFSET-SIZE/NAME
    export.zip#!zip/NAME
    part.parquet#!parquet/COLUMN/ROW

Any path can end in `#!resized/WIDTHxHEIGHT/ORIENTATION`, which describes the image before img2dataset resized it.
"""

import errno
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple
from urllib.parse import quote, unquote

from photogist.array_types import PixelArray
from photogist.images.containers import open_zip_member, read_parquet_cell
from photogist.images.decoder import DecodedImage, decode_image
from photogist.images.formats import IMAGE_SUFFIXES, ImageError, translate_decoder_errors
from photogist.images.isolation import call_isolated
from photogist.settings.source import SourceSettings
from photogist.storage import filesystem
from photogist.storage.filesystem import FileStatus, get_suffix
from photogist.storage.object_store import explain_store_error, is_s3
from photogist.storage.retry import call_with_retries, raise_if_transient

CONTAINER_PATTERN = r"^(.+?)#!(?:tar|zip|parquet)/"  # Matches a path into a container, in Python and in Spark SQL.

_PATH_PATTERN = re.compile(
    r"""(?P<location>.+?)
    (?: \#!tar/(?P<offset>\d{1,18})-(?P<size>\d{1,18})/(?P<tar_member>.*?)
      | \#!zip/(?P<zip_member>.+?)
      | \#!parquet/(?P<column>[^/]+)/(?P<row_index>\d{1,18}) )?
    (?: \#!resized/(?P<width>\d{1,9})x(?P<height>\d{1,9})/(?P<orientation>\d) )?""",
    re.VERBOSE | re.DOTALL,
)
_MIN_PADDING_BRIGHTNESS = 235  # img2dataset pads with white.


class TarMember(NamedTuple):
    path: str
    shard: str
    start: int  # The offset of the member's content in `shard`.
    end: int


def format_tar_path(shard: str, offset: int, size: int, member_name: str) -> str:
    return f"{shard}#!tar/{offset:013d}-{size}/{member_name}"


def format_zip_path(archive: str, member_name: str) -> str:
    return f"{archive}#!zip/{member_name}"


def format_parquet_path(location: str, column_name: str, row_index: int) -> str:
    return f"{location}#!parquet/{quote(column_name, safe='')}/{row_index:010d}"


def format_resized_path(path: str, width: int, height: int, orientation: int) -> str:
    return f"{path}#!resized/{width}x{height}/{orientation}"


def parse_tar_member(path: str) -> TarMember | None:
    """Return the byte range that `path` refers to, or None if it is not a path into a tar file."""
    if "#!tar/" not in path or not (components := _parse_path(path))["offset"]:
        return None
    start = int(components["offset"])
    return TarMember(path, components["location"], start, start + int(components["size"]))


def load_image(path: str, min_long_side: int, settings: SourceSettings) -> DecodedImage:
    """Read the image at `path`, and decode it in a child process within the limits of `settings`. Thread-safe.

    Raise ImageError if the image is unusable, and PhotogistError if the storage or the child process fails.
    """
    return call_isolated(settings, decode_stored_image, path, read_image_bytes(path, settings), min_long_side, settings)


def decode_stored_image(path: str, data: bytes, min_long_side: int, settings: SourceSettings) -> DecodedImage:
    """Decode `data`, the bytes at `path`, in this process. Restore what a `#!resized` suffix of `path` describes."""
    components = _parse_path(path)
    if not components["orientation"]:
        return decode_image(data, min_long_side, settings)
    width, height, orientation = map(int, components.group("width", "height", "orientation"))
    image = decode_image(data, min_long_side, settings, orientation)
    if not width or not height:
        return image
    if orientation >= 5:
        width, height = height, width
    return DecodedImage(_crop_padding(image.pixels, width, height), width, height, len(data))


def read_image_bytes(path: str, settings: SourceSettings) -> bytes:
    """Return the bytes at `path`, without checking that they are an image. Raise ImageError on failure. Thread-safe."""
    components = _parse_path(path)
    with translate_io_errors():
        # Reads from an object store retry individually. This call retries a read from a network file system.
        return call_with_retries(components["location"], lambda: _read_bytes(components, settings))


def get_image_filename(path: str) -> str:
    """Return a portable file name for a copy of the image at `path`, with a suffix that no browser or shell runs."""
    components = _parse_path(path)
    name = filesystem.get_base_name(components["tar_member"] or components["zip_member"] or components["location"])
    if components["column"]:
        name = f"{name.partition('.')[0]}-{int(components['row_index'])}"
    suffix = get_suffix(name)
    # Viewers detect the format from the content, so "jpg" works for any image.
    stem, suffix = (name[: -len(suffix) - 1], name[-len(suffix) :]) if suffix in IMAGE_SUFFIXES else (name, "jpg")
    sanitized_stem = re.sub(r"[^\w-]+", "_", stem)[:60].lstrip("-")
    return f"{sanitized_stem or 'picture'}.{suffix}"


def get_image_fingerprint(path: str, settings: SourceSettings, container_statuses: dict[str, FileStatus]) -> str:
    """Return the size and modification time of the file that contains `path`. Raise ImageError if it is unusable.

    `container_statuses` caches the status of each archive or Parquet file.
    """
    location = _parse_path(path)["location"] if "#!" in path else path
    with translate_io_errors():
        status = container_statuses.get(location) or _get_regular_file_status(location)
    if location == path:
        _check_byte_count(status.size, settings)
    else:
        container_statuses[location] = status
    return status.fingerprint


@contextmanager
def translate_io_errors() -> Iterator[None]:
    """Translate OSError into an ImageError with the reason `missing` or `unreadable`, unless it is transient."""
    try:
        yield
    except OSError as error:
        raise_if_transient(None, error)
        reason = "missing" if isinstance(error, FileNotFoundError | NotADirectoryError) else "unreadable"
        raise ImageError(reason, filesystem.escape_undecodable(str(error))) from None


def _parse_path(path: str) -> re.Match[str]:
    if components := _PATH_PATTERN.fullmatch(path):
        return components
    raise ImageError("missing", "The path is empty")


def _read_bytes(components: re.Match[str], settings: SourceSettings) -> bytes:
    location = components["location"]
    if member_name := components["zip_member"]:
        status = _get_regular_file_status(location)
        with translate_decoder_errors(), open_zip_member(location, status, member_name) as (stream, byte_count):
            _check_byte_count(byte_count, settings)
            return stream.read(byte_count)
    if column_name := components["column"]:
        status = _get_regular_file_status(location)
        return _read_parquet_image(location, status, unquote(column_name), int(components["row_index"]), settings)
    with _open_regular_file(location) as file:
        byte_count = int(components["size"] or file.seek(0, os.SEEK_END))
        _check_byte_count(byte_count, settings)
        file.seek(int(components["offset"] or 0))
        return file.read(byte_count)


def _open_regular_file(location: str) -> IO[bytes]:
    """Open `location` so that each read is one request. Opening an S3 object already requests its status."""
    if not is_s3(location):
        _get_regular_file_status(location)
    try:
        return filesystem.open_file(location, buffer_size=1)
    except FileNotFoundError:
        _get_regular_file_status(location)  # Tells a directory or a missing bucket from a missing object.
        raise
    except OSError as error:
        if cause := explain_store_error(location, error):
            raise OSError(errno.EACCES, cause, location) from error
        raise


def _get_regular_file_status(location: str) -> FileStatus:
    status = filesystem.get_file_status(location)
    if status.is_directory:
        raise ImageError("unreadable", f"{location} is a directory")
    return status


def _check_byte_count(byte_count: int, settings: SourceSettings) -> None:
    if byte_count > settings.max_bytes:
        raise ImageError("too_large", f"{byte_count:,} bytes, and source.max_bytes is {settings.max_bytes:,}")
    if not byte_count:
        raise ImageError("empty", "0 bytes")


def _read_parquet_image(
    location: str, status: FileStatus, column_name: str, row_index: int, settings: SourceSettings
) -> bytes:
    with translate_decoder_errors():
        cell = read_parquet_cell(location, status, column_name, row_index)
    data = cell
    if isinstance(cell, dict):  # A `column_name` of the form `parent.child` yields a struct with only that child.
        data = next(iter(cell.values())) if len(cell) == 1 else cell.get("bytes")
    if not isinstance(data, bytes):
        raise ImageError("missing", f"Row {row_index} of {location} holds no image")
    _check_byte_count(len(data), settings)
    return data


def _crop_padding(pixels: PixelArray, width: int, height: int) -> PixelArray:
    """Crop square `pixels` to the aspect ratio of `width` and `height`, if they were padded and not cropped."""
    side = len(pixels)
    padding = math.ceil(side * (1 - min(width, height) / max(width, height)) / 2 - 0.25)  # The wider of the two bands.
    if pixels.shape[1] != side or not 0 < padding < side / 2:
        return pixels
    landscape_pixels = pixels if width > height else pixels.swapaxes(0, 1)
    if landscape_pixels[[0, -1]].mean() < _MIN_PADDING_BRIGHTNESS:
        return pixels
    return (pixels[padding:-padding] if width > height else pixels[:, padding:-padding]).copy()
