"""Feature extraction on this machine's cores, through the feature cache."""

import hashlib
import math
import os
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import batched
from typing import Any

import msgspec

from photogist.features.extractor import (
    BATCH_SIZE,
    ExtractorVersion,
    FeatureExtractor,
    ImageRequest,
    load_extractor_model,
)
from photogist.images.isolation import start_decoders
from photogist.local.feature_cache import FeatureCache
from photogist.settings import Settings
from photogist.sources.rows import PhotoRow
from photogist.storage.filesystem import is_remote, to_local_path

FeatureRow = dict[str, Any]  # The feature columns of an image, or the `reason` and `detail` of its rejection.

CACHE_BATCH_SIZE = 256  # An interrupted run loses at most this many images.
# A file's timestamps advance in ticks: of the kernel's clock, or of up to 2 s where they have no fractional part.
FINE_TICK_NS, COARSE_TICK_NS = 20_000_000, 2_000_000_000


def extract_features(
    rows: Sequence[PhotoRow], version: ExtractorVersion, settings: Settings, cache: FeatureCache | None
) -> list[FeatureRow]:
    """Return the feature row of each of `rows`. If `cache` has them all, no model is loaded and no image is read.

    A rejection is not cached, because its cause can be a missing decoder or a lack of memory.
    """
    if cache is None:
        return list(_iter_feature_rows(rows, version, settings))
    source = settings.source
    limits = source.max_bytes, source.max_pixels, source.max_decode_seconds, source.max_decode_memory
    key_prefix = f"{version.name} {settings.features.provider} {limits}"
    keys = [_compute_cache_key(row, key_prefix) for row in rows]
    cached_values = cache.read_values(list(filter(None, keys)))
    feature_rows = {
        index: msgspec.msgpack.decode(cached_values[key]) for index, key in enumerate(keys) if key in cached_values
    }
    missing_indices = [index for index in range(len(rows)) if index not in feature_rows]
    with closing(_iter_feature_rows([rows[index] for index in missing_indices], version, settings)) as results:
        for batch in batched(zip(missing_indices, results, strict=True), CACHE_BATCH_SIZE, strict=False):
            feature_rows.update(batch)
            cache.write_values(
                {
                    key: msgspec.msgpack.encode(row)
                    for index, row in batch
                    if (key := keys[index]) and "reason" not in row
                }
            )
    return [feature_rows[index] for index in range(len(rows))]


def _compute_cache_key(row: PhotoRow, prefix: str) -> bytes | None:
    """Return a key that any edit of the image changes, or None if its file changed within the last timestamp tick.

    Unlike the modification time, which editors and `cp -p` restore, the status change time cannot be set.
    """
    location = str(row.path).partition("#!")[0]
    if is_remote(location):
        identity: object = row.fingerprint
    else:
        try:
            status = os.stat(to_local_path(location))  # noqa: PTH116 - pathlib is ten times slower.
        except OSError:
            return None
        tick_ns = FINE_TICK_NS if status.st_ctime_ns % 1_000_000_000 else COARSE_TICK_NS
        if abs(time.time_ns() - status.st_ctime_ns) < tick_ns:
            return None
        identity = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return hashlib.blake2b(repr((prefix, row.path, identity)).encode(), digest_size=16).digest() if identity else None


def _iter_feature_rows(
    rows: Sequence[PhotoRow], version: ExtractorVersion, settings: Settings
) -> Generator[FeatureRow]:
    if not rows:
        return
    from photogist.progress import create_progress_bar  # tqdm is slow to import, and a cached run does not need it.

    start_decoders(math.ceil(len(rows) / BATCH_SIZE))  # They start while the model loads.
    extractor = FeatureExtractor(settings, version, load_extractor_model(settings, version))
    requests = (ImageRequest(str(row.path)) for row in rows)
    with (
        closing(extractor.extract_images(requests, os.process_cpu_count() or 1)) as feature_rows,
        create_progress_bar("Extracting features", len(rows), " images") as progress_bar,
    ):
        for feature_row in feature_rows:
            yield feature_row
            progress_bar.update()
