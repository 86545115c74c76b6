"""Queries over one revision of a lake, shared by the API and the static export."""

import hashlib
import threading
from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from photogist.array_types import IntArray
from photogist.explorer.build_cache import BuildCache
from photogist.explorer.lazy import Lazy
from photogist.explorer.network import read_topic_nodes
from photogist.explorer.photo_details import add_duplicates, add_source_fields
from photogist.explorer.report import create_build_report
from photogist.explorer.schemas import (
    BuildResponse,
    NetworkResponse,
    PhotoListResponse,
    PhotoResponse,
    PickDetails,
    SearchPhoto,
    SearchResponse,
    SimilarPhoto,
    TaggedPhotoCount,
    TopicNode,
    TopicResponse,
    TopicTagPair,
)
from photogist.explorer.similarity_index import NO_CLUSTER, Neighbors, SimilarityIndex, load_similarity_index
from photogist.lake.reader import Lake
from photogist.search.engine import SearchResult
from photogist.settings import Settings

MAX_TAGGED_PHOTOS = 500

# Columns that are served unchanged, under the same name.
SCORE_COLUMNS = ("representativeness", "attractiveness", "semantic_score")
PICK_COLUMNS = ("cluster_id", "reason", "stands_for", *SCORE_COLUMNS, "x", "y")


class NotFoundError(LookupError):
    """The build has no such topic or photo. The page displays the message."""


def compute_revision(lake: Lake) -> str:
    """Return a token that changes with the build, its withdrawals and the edits, and is the same in every process."""
    state = (lake.build.build_id, len(lake.get_withdrawn_ids()), lake.get_edits_version())
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


class ExplorerService:
    """Builds the response models, with the edits applied. Photo ids in arguments and responses are public ids.

    It caches what depends on edits and withdrawals, so it is valid only while `compute_revision` equals `revision`.
    """

    def __init__(self, cache: BuildCache) -> None:
        self.cache, self.lake, self.revision = cache, cache.lake, compute_revision(cache.lake)
        self.has_all_thumbnails = cache.settings.features.thumbnails == "all"
        self._id_mapper = cache.id_mapper
        self._nodes: Lazy[dict[str, TopicNode]] = Lazy(
            lambda: {node.topic_id: node for node in read_topic_nodes(cache)}
        )
        self._index_cache: dict[str, SimilarityIndex] = {}
        self._index_lock = threading.Lock()

    def get_network(self) -> NetworkResponse:
        build = self.lake.build
        return NetworkResponse(build.build_id, build.counts["kept"], [*self._nodes.get_value().values()], self.revision)

    def get_build_report(self) -> BuildResponse:
        return create_build_report(self.lake, self._nodes.get_value())

    def list_tags(self) -> list[TopicTagPair]:
        """Return the tags of every topic, by descending weight."""
        nodes = self._nodes.get_value()
        return [pair for pair in self.cache.tags.get_value() if pair.topic_id in nodes]

    def search_photos(self, query: str, count: int, settings: Settings) -> SearchResponse:
        """Return a summary of the photos that match `query`. A request never starts a download."""
        return self._create_search_response(self.lake.search_engine.search(query, count, settings, may_download=False))

    def list_tagged_photos(self, tag: str, count: int, topic_id: str | None) -> SearchResponse:
        return self._create_search_response(self.lake.search_engine.list_tagged_photos(tag, count, topic_id))

    def count_tagged_photos(self, tag: str) -> list[TaggedPhotoCount]:
        """Count the first `MAX_TAGGED_PHOTOS` photos with `tag` per topic, largest count first."""
        tagged_ids, nodes = self.lake.search_engine.find_tagged_ids(tag, MAX_TAGGED_PHOTOS), self._nodes.get_value()
        memberships = self.lake.rows("memberships", ["topic_id"], photo_id=tagged_ids)
        photo_counts = Counter(row["topic_id"] for row in memberships if row["topic_id"] in nodes)
        topic_ids = sorted(photo_counts, key=lambda topic_id: (-photo_counts[topic_id], topic_id))
        return [TaggedPhotoCount(topic_id, photo_counts[topic_id]) for topic_id in topic_ids]

    def get_topic(self, topic_id: str) -> TopicResponse:
        """Return the tags, neighbors, clusters and picks of `topic_id`, or raise `NotFoundError`."""
        if topic_id not in (nodes := self._nodes.get_value()):
            raise NotFoundError("This build has no such topic.")
        picks = [
            PickDetails(rank, self._id_mapper.to_public_id(pick["photo_id"]), *map(pick.__getitem__, PICK_COLUMNS))
            for rank, pick in enumerate(self.lake.picks(topic_id), 1)  # A withdrawn pick leaves a gap in its ranks.
        ]
        return TopicResponse(
            topic_id,
            tags=[pair.tag for pair in self.cache.tags.get_value() if pair.topic_id == topic_id],
            neighbours=[link for link in self.cache.links.get_value().get(topic_id, ()) if link.topic_id in nodes],
            clusters=self.cache.clusters.get_value().get(topic_id, []),
            picks=picks,
            shows_left_out=self.has_all_thumbnails,
        )

    def get_similarity_index(self, topic_id: str) -> SimilarityIndex:
        """Return the index of `topic_id`, or raise `NotFoundError` if it has no picks. Only one index is cached."""
        with self._index_lock:
            if topic_id not in self._index_cache:
                if not (pick_ids := [pick["photo_id"] for pick in self.lake.picks(topic_id)]):
                    raise NotFoundError("This build has no images for that topic.")
                self._index_cache.clear()  # Before loading, so that two indexes are not in memory at once.
                self._index_cache[topic_id] = load_similarity_index(self.lake, self.cache.images, topic_id, pick_ids)
            return self._index_cache[topic_id]

    def get_photo(self, topic_id: str, public_id: str, similar_count: int) -> PhotoResponse:
        """Return a photo with its `similar_count` nearest picks and non-picks, or raise `NotFoundError`."""
        index = self.get_similarity_index(topic_id)
        query_rows = np.array([self._find_row(index, public_id)])
        photos = self.create_photo_responses(topic_id, query_rows, self.filter_viewable_rows(index), similar_count)
        add_source_fields(self.cache, photos)
        return photos[0]

    def list_represented_photos(self, topic_id: str, public_id: str, offset: int, count: int) -> PhotoListResponse:
        """Return one page of the non-picks that a pick stands for, or raise `NotFoundError`."""
        index = self.get_similarity_index(topic_id)
        if (row := self._find_row(index, public_id)) not in index.pick_rows:
            raise NotFoundError("That photo is not a pick of this topic.")
        return self.create_represented_list(index, row, self.filter_viewable_rows(index), slice(offset, offset + count))

    def list_cluster_photos(self, topic_id: str, cluster_id: int, offset: int, count: int) -> PhotoListResponse:
        """Return one page of the photos in a cluster, or raise `NotFoundError`."""
        index = self.get_similarity_index(topic_id)
        if all(cluster.cluster_id != cluster_id for cluster in self.cache.clusters.get_value().get(topic_id, ())):
            raise NotFoundError("This topic has no such cluster.")
        non_pick_rows = self.filter_viewable_rows(index)
        return self.create_cluster_list(index, cluster_id, non_pick_rows, slice(offset, offset + count))

    def get_public_id(self, index: SimilarityIndex, row: int) -> str:
        return self._id_mapper.to_public_id(index.photo_ids[row].as_py())

    def filter_viewable_rows(self, index: SimilarityIndex) -> IntArray:
        """Return the non-picks of `index` that have a thumbnail."""
        return index.non_pick_rows if self.has_all_thumbnails else index.non_pick_rows[:0]

    def create_photo_responses(
        self, topic_id: str, query_rows: IntArray, non_pick_rows: IntArray, similar_count: int
    ) -> list[PhotoResponse]:
        """Return a response per query row, with its `similar_count` nearest picks and as many of `non_pick_rows`.

        The other fields are left for `add_source_fields` to set.
        """
        index = self.get_similarity_index(topic_id)
        non_pick_lists = index.find_nearest(query_rows, non_pick_rows, similar_count)
        pick_lists = index.find_nearest(query_rows, index.pick_rows, similar_count)
        photos = [
            PhotoResponse(
                photo_id=self.get_public_id(index, row),
                cluster_id=None if index.cluster_ids[row] == NO_CLUSTER else int(index.cluster_ids[row]),
                shown_by=int(index.pick_ranks[row]),
                left_out=self._convert_neighbors(index, non_picks),
                picks=self._convert_neighbors(index, picks),
                represented_count=len(index.list_represented_rows(row)) if row in index.pick_rows else 0,
            )
            for row, non_picks, picks in zip(query_rows, non_pick_lists, pick_lists, strict=True)
        ]
        add_duplicates(self.cache, photos, (topic_id, index))
        return photos

    def create_represented_list(
        self, index: SimilarityIndex, pick_row: int, non_pick_rows: IntArray, page: slice
    ) -> PhotoListResponse:
        """Return a `page` of those `non_pick_rows` that the pick at `pick_row` stands for, nearest first."""
        rows = index.list_represented_rows(pick_row)
        listed_rows = rows[np.isin(rows, non_pick_rows)]
        (neighbors,) = index.find_nearest(np.array([pick_row]), listed_rows, page.stop)
        return PhotoListResponse(self._convert_neighbors(index, neighbors[page]), len(rows), len(listed_rows))

    def create_cluster_list(
        self, index: SimilarityIndex, cluster_id: int, non_pick_rows: IntArray, page: slice
    ) -> PhotoListResponse:
        """Return a `page` of the picks and of those `non_pick_rows` that are in `cluster_id`, most typical first."""
        rows = index.list_cluster_rows(cluster_id)
        listed_rows = rows[np.isin(rows, np.concatenate([index.pick_rows, non_pick_rows]))]
        neighbors = index.find_typical(rows, listed_rows, page.stop)
        return PhotoListResponse(self._convert_neighbors(index, neighbors[page]), len(rows), len(listed_rows))

    def iter_thumbnails(self, public_ids: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Yield `(public_id, jpeg)` for each of `public_ids` that has a thumbnail, in unspecified order."""
        public_id_by_photo_id = {self._id_mapper.to_photo_id(public_id): public_id for public_id in public_ids}
        for photo_id, jpeg in self.cache.images.iter_thumbnails(public_id_by_photo_id):
            yield public_id_by_photo_id[photo_id], jpeg

    def _find_row(self, index: SimilarityIndex, public_id: str) -> int:
        if (row := index.find_row(self._id_mapper.to_photo_id(public_id))) is None:
            raise NotFoundError("This topic has no such photo.")
        return row

    def _convert_neighbors(self, index: SimilarityIndex, neighbors: Neighbors) -> list[SimilarPhoto]:
        return [
            SimilarPhoto(self.get_public_id(index, row), round(cosine, 3), int(index.pick_ranks[row]))
            for row, cosine in neighbors
        ]

    def _create_search_response(self, result: SearchResult) -> SearchResponse:
        photos = [
            SearchPhoto(photo_id=self._id_mapper.to_public_id(photo.photo_id), match=photo.match)
            for photo in result.photos
        ]
        add_source_fields(self.cache, photos)
        add_duplicates(self.cache, photos)
        return SearchResponse(photos, result.match_count, result.message)
