"""The tags of every photo, including the rare tags and stop tags that form no topic."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from photogist.array_types import IntArray
from photogist.search.build_reader import BuildReader, stream_table
from photogist.search.keys import compute_search_key, list_inflections
from photogist.search.matches import EXACT_MATCH, NO_MATCH, VARIANT_MATCH, MatchLevels
from photogist.search.photo_index import PhotoIndex
from photogist.tags.markers import PARENT_PREFIX
from photogist.tags.normalization import compute_tag_key


class TagIndex:
    """One integer code per occurrence of a tag. A lookup scans the codes, which is faster than sorting them once."""

    def __init__(self, reader: BuildReader, photos: PhotoIndex) -> None:
        row_blocks: list[IntArray] = [np.empty(0, np.int64)]
        length_blocks, tag_blocks = [np.zeros(1, np.int32)], []
        for batch in stream_table(reader, "photos", ["photo_id", "tags"]):
            row_blocks.append(photos.find_rows(batch["photo_id"]))
            length_blocks.append(batch["tags"].value_lengths().fill_null(0).to_numpy())
            tag_blocks.append(batch["tags"].flatten().fill_null("").dictionary_encode())
        tags = pa.chunked_array(tag_blocks, pa.dictionary(pa.int32(), pa.string())).combine_chunks()
        self._photo_count = len(photos)
        # The codes of the photo in row `_rows[i]` are `_codes[_offsets[i] : _offsets[i + 1]]`.
        self._rows, self._offsets = np.concatenate(row_blocks), np.concatenate(length_blocks).cumsum()
        self._codes, self._spellings = tags.indices.to_numpy(), tags.dictionary
        keys = _compute_search_keys(self._spellings)
        self._codes_by_key = pc.sort_indices(keys).to_numpy().astype(np.int32)
        self._sorted_keys = keys.take(self._codes_by_key)
        self.tagged_fraction = np.count_nonzero(np.diff(self._offsets)) / max(len(photos), 1)
        del tag_blocks
        pa.default_memory_pool().release_unused()

    def has_tag(self, tag: str) -> bool:
        return bool(len(self._find_codes(list_inflections(compute_search_key(tag)))))

    def match_photos(self, tag: str) -> MatchLevels:
        """Return whether each photo has `tag` exactly, a variant of it, or neither."""
        levels, tag_key = np.full(self._photo_count, NO_MATCH), compute_tag_key(tag)
        for code in self._find_codes(list_inflections(compute_search_key(tag))).tolist():
            level = EXACT_MATCH if compute_tag_key(self._spellings[code].as_py()) == tag_key else VARIANT_MATCH
            rows = self._rows[np.searchsorted(self._offsets, np.flatnonzero(self._codes == code), side="right") - 1]
            levels[rows] = np.maximum(levels[rows], level)
        return levels

    def filter_keys(self, keys: Collection[str]) -> set[str]:
        """Return those of the search keys `keys` that belong to some tag."""
        return {compute_search_key(tag) for tag in self._spellings.take(self._find_codes(keys)).to_pylist()}

    def _find_codes(self, keys: Collection[str]) -> IntArray:
        """Return the codes of the spellings whose search key is in `keys`."""
        needles = pa.array([key for key in keys if key], pa.string())
        starts, ends = (pc.search_sorted(self._sorted_keys, needles, side=side) for side in ("left", "right"))
        ranges = zip(starts.to_pylist(), ends.to_pylist(), strict=True)
        return np.concatenate([np.empty(0, np.int32), *(self._codes_by_key[start:end] for start, end in ranges)])


def _compute_search_keys(tags: pa.Array) -> pa.Array:
    """Return `compute_search_key` of each of `tags`. Most tags are their own key, and bypass Python."""
    needs_normalization = pc.invert(pc.match_substring_regex(tags, "^[a-z0-9]*$"))
    keys = [
        "" if tag.startswith(PARENT_PREFIX) else compute_search_key(tag)
        for tag in tags.filter(needs_normalization).to_pylist()
    ]
    return pc.replace_with_mask(tags, needs_normalization, pa.array(keys, pa.string()))
