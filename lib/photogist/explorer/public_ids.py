"""Public ids: the photo ids that the API and an exported site expose."""

import hashlib
import re
import threading
from collections import OrderedDict

import pyarrow as pa

from photogist.explorer.lazy import Lazy
from photogist.lake.reader import Lake
from photogist.numerics.sorted_lookup import MISSING_ROW, find_rows

MAX_RECENT_IDS = 50_000

# A source without ids uses paths or URIs as ids. The pattern also matches `~`, the prefix of a hashed id, so a real id
# cannot collide with a hashed one.
_PATH_OR_URI_PATTERN = re.compile(r"^([/\\~]|[a-z]:[/\\]|file:)|://", re.IGNORECASE)
_HASH_PATTERN = re.compile("~[0-9a-f]{20}")
_MAPPING_SCHEMA = pa.schema({"public_id": pa.string(), "photo_id": pa.string()})


class PublicIdMapper:
    """Replaces a photo id with a hash if it reveals a file location, or always if `hash_all_ids` is set."""

    def __init__(self, lake: Lake, hash_all_ids: bool = False) -> None:
        self._hash_all_ids = hash_all_ids
        self._recent_ids: OrderedDict[str, str] = OrderedDict()  # Photo ids by hash, in order of last use.
        self._mapping = Lazy(_read_mapping, lake, hash_all_ids)
        self._lock = threading.Lock()

    def to_public_id(self, photo_id: str) -> str:
        public_id = _compute_public_id(photo_id, self._hash_all_ids)
        if public_id != photo_id:
            with self._lock:
                self._recent_ids[public_id] = photo_id
                self._recent_ids.move_to_end(public_id)
                if len(self._recent_ids) > MAX_RECENT_IDS:
                    self._recent_ids.popitem(last=False)
        return public_id

    def to_photo_id(self, public_id: str) -> str:
        """Invert `to_public_id`. Anything but the hash of one of the build's ids is returned unchanged.

        The first hash that is not recent, such as one from an earlier server process, hashes every id of the build.
        """
        if not _HASH_PATTERN.fullmatch(public_id):
            return public_id
        if photo_id := self._recent_ids.get(public_id):
            return photo_id
        public_ids, photo_ids = self._mapping.get_value()
        (row,) = find_rows(public_ids, pa.array([public_id]))
        return public_id if row == MISSING_ROW else photo_ids[row].as_py()


def _compute_public_id(photo_id: str, hash_all_ids: bool) -> str:
    if hash_all_ids or _PATH_OR_URI_PATTERN.search(photo_id):
        return "~" + hashlib.sha256(photo_id.encode()).hexdigest()[:20]
    return photo_id


def _read_mapping(lake: Lake, hash_all_ids: bool) -> tuple[pa.Array, pa.Array]:
    """Return the sorted hashes of the photos whose ids are hashed, and those ids."""
    batches = []
    for batch in lake.iter_batches("photos", ["photo_id"]):
        photo_ids = batch.column(0).to_pylist()
        public_ids = (_compute_public_id(photo_id, hash_all_ids) for photo_id in photo_ids)
        mapping = {key: value for key, value in zip(public_ids, photo_ids, strict=True) if key != value}
        batches.append(pa.record_batch([list(mapping), list(mapping.values())], _MAPPING_SCHEMA))
    table = pa.Table.from_batches(batches, _MAPPING_SCHEMA).sort_by("public_id")
    return table["public_id"].combine_chunks(), table["photo_id"].combine_chunks()
