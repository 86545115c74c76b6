"""The thumbnails and similarity vectors of one build."""

import threading
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa

from photogist.array_types import IntArray
from photogist.errors import PhotogistError
from photogist.explorer.blob_index import BlobIndex
from photogist.explorer.lazy import Lazy
from photogist.features.feature_set import CLASSIC_SPACE, PRECOMPUTED_SPACE
from photogist.lake.reader import Lake
from photogist.numerics.columns import read_vectors
from photogist.storage.filesystem import is_remote


class ImageStore:
    """With `is_interactive`, a lake on local disk is read through a `BlobIndex`, which has the lower latency.

    Otherwise thumbnails are scanned, and vectors come from the search index, which has the higher throughput.
    """

    def __init__(self, lake: Lake, is_interactive: bool) -> None:
        self._lake, space = lake, lake.build.space
        is_indexed = is_interactive and space and not is_remote(lake.uri)
        has_embeddings = space and space != CLASSIC_SPACE and not space.startswith(PRECOMPUTED_SPACE)
        self._thumbnail_index = Lazy(BlobIndex, lake, "thumbnails", "jpeg") if is_indexed else None
        self._vector_index = Lazy(BlobIndex, lake, "features", "embedding") if is_indexed and has_embeddings else None
        self._cached_vectors: tuple[pa.Array, IntArray] | None = None
        self._vector_lock = threading.Lock()

    def load_indexes(self) -> None:
        for index in filter(None, (self._thumbnail_index, self._vector_index)):
            index.get_value()

    def iter_thumbnails(self, photo_ids: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the items of `Lake.thumbnails`. Until `load_indexes` has finished, the table is scanned."""
        if not (index := self._thumbnail_index and self._thumbnail_index.loaded_value):
            yield from self._lake.stream_thumbnails(photo_ids)
            return
        withdrawn_ids = self._lake.get_withdrawn_ids()
        visible_ids = [photo_id for photo_id in photo_ids if photo_id not in withdrawn_ids]
        for indices, jpegs in index.iter_values(pa.array(visible_ids, pa.string())):
            yield from zip(map(visible_ids.__getitem__, indices), jpegs.to_pylist(), strict=True)

    def get_vectors(self, photo_ids: pa.Array) -> IntArray:
        """Return int8 vectors (n, d) whose cosines are the similarities of `photo_ids`, which must have features.

        The last result is cached, so that an edit does not reload the vectors of the open topic.
        """
        with self._vector_lock:
            if not (self._cached_vectors and self._cached_vectors[0].equals(photo_ids)):
                self._cached_vectors = None  # Before loading, so that two matrices are not in memory at once.
                self._cached_vectors = photo_ids, self._read_vectors(photo_ids)
                pa.default_memory_pool().release_unused()
            return self._cached_vectors[1]

    def _read_vectors(self, photo_ids: pa.Array) -> IntArray:
        if not self._vector_index:
            return self._lake.search_engine.read_similarity_vectors(photo_ids.to_pylist())
        vectors, row_count = np.empty((0, 0), np.int8), 0
        for indices, embeddings in self._vector_index.get_value().iter_values(photo_ids):
            batch = read_vectors(embeddings)
            if not row_count:
                vectors = np.empty((len(photo_ids), batch.shape[1]), np.int8)
            vectors[indices] = batch
            row_count += len(batch)
        if row_count < len(photo_ids):
            raise PhotogistError("The table features lacks some candidates. Run `photogist doctor` on the lake.")
        return vectors
