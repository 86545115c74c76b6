"""Request and response models. Data without a field here is never served or exported.

Field names are the API's documented JSON keys. `page/assets/schemas.d.ts` declares the same types for the page.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from pydantic import Field

from photogist.edits.records import PhotoAction, TopicAction

# The length check also rejects strings that are not valid Unicode.
RequestText = Annotated[str, Field(min_length=1, max_length=4096)]


@dataclass
class StatusResponse:
    build_id: str
    exported: bool
    """True in an exported site, where static files replace the routes that take parameters."""
    revision: str
    """Changes with every build, withdrawal and edit."""
    editable: bool


@dataclass
class TopicNode:
    """A topic in the network. `x` and `y` are null for the whole corpus and for the photos without a topic."""

    topic_id: str
    label: str
    kind: str
    photo_count: int
    interestingness: float
    x: float | None
    y: float | None
    cover: str | None
    links: list[int]
    """The most strongly linked topics, as indices into the list of topics."""


@dataclass
class NetworkResponse:
    build_id: str
    photo_count: int
    topics: list[TopicNode]
    """Sorted by descending interestingness."""
    revision: str


@dataclass
class TopicTagPair:
    tag: str
    topic_id: str


@dataclass
class TaggedPhotoCount:
    """The number of photos in a topic that have the requested tag."""

    topic_id: str
    photo_count: int


@dataclass
class DuplicatePhoto:
    photo_id: str
    topic_id: str
    """A topic in which the photo can be opened."""


@dataclass(kw_only=True)
class PhotoDetails:
    photo_id: str
    owner: str | None = None
    license: str | None = None
    source_url: str | None = None
    """An http or https URL. Other schemes are dropped."""
    tags: list[str] = field(default_factory=list)
    """As in the source, without machine tags, banned tags and those of hidden topics."""
    duplicates: list[DuplicatePhoto] = field(default_factory=list)
    """Up to 50 of its near-duplicates."""
    duplicate_count: int = 0


@dataclass
class SearchPhoto(PhotoDetails):
    match: str
    """`tag`, `topic`, `visual`, or `uncertain` for a weak match by appearance."""


@dataclass
class SearchResponse:
    photos: list[SearchPhoto]
    """Best first."""
    match_count: int | None
    """The number of photos that match by tag or topic. Null if some of `photos` match by appearance alone."""
    message: str | None
    """Why there is no photo, or how the query was corrected."""


@dataclass(slots=True)
class NeighborLink:
    topic_id: str
    association: float


@dataclass(slots=True)
class ClusterDetails:
    cluster_id: int
    photo_count: int
    coverage: float


@dataclass
class PickDetails:
    rank: int
    photo_id: str
    cluster_id: int | None
    """Null for a photo that was pinned after the build and was no candidate in it."""
    reason: str
    stands_for: int
    representativeness: float | None
    attractiveness: float | None
    semantic_score: float | None
    x: float
    y: float


@dataclass
class TopicResponse:
    topic_id: str
    tags: list[str]
    neighbours: list[NeighborLink]
    clusters: list[ClusterDetails]
    picks: list[PickDetails]
    shows_left_out: bool
    """False if the lake stores thumbnails only for picks."""


@dataclass
class SimilarPhoto:
    photo_id: str
    similarity: float
    shown_by: int
    """The rank of the pick that represents this photo. A pick represents itself."""


@dataclass
class PhotoResponse(PhotoDetails):
    cluster_id: int | None
    """The photo's own cluster, which can differ from that of the pick that represents it."""
    shown_by: int
    left_out: list[SimilarPhoto]
    """The most similar photos that are not picks."""
    picks: list[SimilarPhoto]
    represented_count: int
    """The non-picks that it stands for, with the edits applied. 0 for a non-pick."""


@dataclass
class PhotoListResponse:
    photos: list[SimilarPhoto]
    """One page of the list."""
    total_count: int
    available_count: int
    """The length of the list. It omits photos that have no thumbnail or were not exported."""


@dataclass
class BuildTotals:
    build_id: str
    counts: dict[str, int]
    set_aside: dict[str, int]
    seconds: dict[str, float]
    kind: str
    """`build`, `rollback` or `forget`."""
    rejected_count: int
    """The sum of `set_aside`."""


@dataclass
class TopicSizeChange:
    topic_id: str
    before: int
    after: int


@dataclass
class BuildChanges:
    """Differences from the previous build. The lists are truncated; the counts are totals."""

    added_count: int
    added: list[str]
    removed_count: int
    removed: list[str]
    """Topic labels. Empty in an exported site, because a removed topic may have been banned."""
    resized: list[TopicSizeChange]
    leading_picks: int
    """The number of picks with rank 10 or better, summed over the topics present in both builds."""
    leading_picks_kept: int


@dataclass
class BuildResponse:
    build: BuildTotals
    previous: BuildTotals | None
    changes: BuildChanges | None
    """Null for a first build, or if the previous build's files have been vacuumed."""


@dataclass
class EditRequest:
    action: PhotoAction | TopicAction
    topic_id: RequestText | None = None
    """Null applies a photo action to every topic. `promote` also takes a tag."""
    photo_id: RequestText | None = None
    value: RequestText | None = None
    """The label for `rename`, or the id of the target topic for `merge`."""


@dataclass
class UndoRequest:
    edit_id: RequestText


@dataclass
class EditDetails:
    edit_id: str
    created_at: datetime
    action: PhotoAction | TopicAction
    topic_id: str | None
    photo_id: str | None
    value: str | None
    topic_label: str | None
    target_label: str | None
    """The label of the topic that `value` names, for `merge`."""


@dataclass
class PendingTopic:
    """A new topic that `topics.require_approval` withholds."""

    topic_id: str
    label: str
    photo_count: int
    photo_ids: list[str]
    """A sample of its photos."""
