"""The entry point of search: a query in, a summary of photos out."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from photogist.array_types import IntArray
from photogist.errors import PhotogistError, UsageError
from photogist.numerics.sorted_lookup import MISSING_ROW
from photogist.search.indexes import BuildIndexes
from photogist.search.keys import split_query
from photogist.search.matches import TOPIC_MATCH, MatchLevels, rank_by_level
from photogist.search.query import QueryMatches, match_query
from photogist.search.summary import summarize_matches
from photogist.search.tag_matching import list_named_topics
from photogist.settings import Settings

MAX_QUERY_LENGTH, MAX_QUERY_WORDS = 200, 24
PHOTO_COLUMNS = ("photo_id", "path", "owner", "license", "source_url")


class QueryError(UsageError):
    """The query is empty or too long, or asks for no photo."""


@dataclass(frozen=True)
class FoundPhoto:
    """Field names are the documented keys of a result."""

    rank: int
    photo_id: str
    path: str | None
    match: str  # `tag`, `topic`, `visual`, or `uncertain` for a weak match by appearance.
    owner: str | None
    license: str | None
    source_url: str | None


@dataclass(frozen=True)
class SearchResult:
    photos: list[FoundPhoto]
    match_count: int | None  # The photos that match by tag or topic. None if any matches by appearance alone.
    message: str | None  # Why there is no photo, or how the query was corrected.


class SearchEngine:
    """Answers queries over one build. Calls from several threads run one at a time."""

    def __init__(self, indexes: BuildIndexes) -> None:
        self._indexes = indexes
        self._lock = threading.Lock()

    def search(self, query: str, count: int, settings: Settings, *, may_download: bool) -> SearchResult:
        """Return a summary of up to `count` photos that match `query`. Raise `QueryError` for an invalid argument.

        `settings` supplies further banned photos and the text encoder, which is fetched only if `may_download`.
        """
        if count < 1:
            raise QueryError(f"The number of photos, n, must be at least 1, not {count}.")
        words = _parse_query(query)
        with self._lock:
            self._indexes.refresh_edits()
            result = match_query(self._indexes, words, count, settings, may_download)
            rows = summarize_matches(self._indexes, result.matches, count)
            rows = self._prepend_pins(result.corrected_query or " ".join(words), rows, result.levels)[:count]
            photos = self._read_photos(rows, result)
        match_count = int(np.count_nonzero(result.levels)) if result.levels[rows].all() else None
        return SearchResult(photos, match_count, _format_message(query, photos, result))

    def list_tagged_photos(self, tag: str, count: int, topic_id: str | None = None) -> SearchResult:
        """Return up to `count` photos with `tag`, optionally within `topic_id`: a summary, then those it leaves out."""
        with self._lock:
            levels = self._match_tag(tag, topic_id)
            if topic_id is not None:
                levels *= self._indexes.read_member_mask(topic_id)
            matches = rank_by_level(levels)
            rows = summarize_matches(self._indexes, matches, count)
            other_rows = matches.rows[np.isin(matches.rows, rows, invert=True)]
            photos = self._read_photos(np.concatenate([rows, other_rows])[:count], QueryMatches(matches, levels))
        return SearchResult(photos, len(matches.rows), None if photos else f"No photo has the tag {tag!r}.")

    def find_tagged_ids(self, tag: str, count: int) -> list[str]:
        """Return the first `count` ids of the photos with `tag`."""
        with self._lock:
            return self._indexes.photos.get_ids(np.flatnonzero(self._match_tag(tag))[:count])

    def read_similarity_vectors(self, photo_ids: Sequence[str]) -> IntArray:
        """Return int8 vectors (n, d) whose cosines are the similarities of `photo_ids`, which must have features."""
        with self._lock:
            rows, features = self._indexes.photos.find_rows(pa.array(photo_ids, pa.string())), self._indexes.features
        if (rows == MISSING_ROW).any() or not features.has_features[rows].all():
            raise PhotogistError("The table features lacks some candidates. Run `photogist doctor` on the lake.")
        return features.read_similarity_vectors(rows)

    def _match_tag(self, tag: str, topic_id: str | None = None) -> MatchLevels:
        self._indexes.refresh_edits()
        topic_ids = [topic_id] if topic_id else list_named_topics(self._indexes, [tag])
        return self._indexes.tags.match_photos(tag) * self._indexes.compute_visible_mask((), topic_ids)

    def _prepend_pins(self, query: str, rows: IntArray, levels: MatchLevels) -> IntArray:
        """Return `rows` after the matching pins of the topic that `query` names, or else those of every topic."""
        topic = self._indexes.topic_names.find_topic(query)
        pins = self._indexes.reader.get_photo_corrections(topic["topic_id"] if topic else None).pins
        pinned_rows = self._indexes.photos.find_existing_rows(pins)
        pinned_rows = pinned_rows[levels[pinned_rows] > 0]
        return np.concatenate([pinned_rows, rows[np.isin(rows, pinned_rows, invert=True)]])

    def _read_photos(self, rows: IntArray, result: QueryMatches) -> list[FoundPhoto]:
        """Return the photos in `rows`, except those withdrawn during the query."""
        levels = result.levels[rows]
        conditions = [levels > TOPIC_MATCH, levels == TOPIC_MATCH, np.isin(rows, result.uncertain_rows)]
        match_names = np.select(conditions, ["tag", "topic", "uncertain"], "visual").tolist()
        match_by_id = dict(zip(self._indexes.photos.get_ids(rows), match_names, strict=True))
        photos = self._indexes.reader.rows("photos", PHOTO_COLUMNS, photo_id=match_by_id.keys())
        photo_by_id = {photo["photo_id"]: photo for photo in photos}
        return [
            FoundPhoto(rank=rank, match=match_by_id[photo_id], **photo_by_id[photo_id])
            for rank, photo_id in enumerate(filter(photo_by_id.__contains__, match_by_id), 1)
        ]


def _format_message(query: str, photos: Sequence[FoundPhoto], result: QueryMatches) -> str | None:
    if not photos:
        return f"No photo matches {query!r}. {result.unavailable_reason or ''}".strip()
    if all(photo.match == "uncertain" for photo in photos):
        return f"No photo clearly matches {result.corrected_query or query!r}. These are the closest."
    return result.corrected_query and f"Showing results for {result.corrected_query!r}."


def _parse_query(query: str) -> list[str]:
    if not query.strip():
        raise QueryError("The query is empty. Pass a topic, tags or free text.")
    words = split_query(query)
    if len(query) > MAX_QUERY_LENGTH or len(words) > MAX_QUERY_WORDS:
        raise QueryError(
            f"The query is too long. Pass at most {MAX_QUERY_WORDS} words and {MAX_QUERY_LENGTH} characters."
        )
    return words
