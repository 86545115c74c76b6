"""The indexes of one build, each loaded on first use."""

from collections.abc import Collection
from functools import cached_property

import msgspec
import numpy as np

from photogist.array_types import BoolArray, IntArray
from photogist.edits.corrections import Corrections, PhotoCorrections
from photogist.photo_ids import expand_id_forms
from photogist.scoring.attractiveness import AttractivenessModel
from photogist.scoring.engagement import COUNT_SIGNALS
from photogist.search.build_reader import BuildReader
from photogist.search.feature_store import FeatureStore
from photogist.search.photo_index import PhotoIndex
from photogist.search.tag_index import TagIndex
from photogist.search.topic_names import TopicNames
from photogist.search.visual_matching import VisualMatcher
from photogist.settings import Settings
from photogist.text.space import REFINEMENT_KIND, TextSpace, load_text_space
from photogist.topic_constants import CORPUS_TOPIC


class BuildIndexes:
    """`space` and `settings_json` are the build's columns of `builds`. This class is not thread-safe.

    Unless `is_reused`, an index is skipped if it pays off only over several queries.
    """

    def __init__(self, reader: BuildReader, space: str | None, settings_json: str, is_reused: bool = True) -> None:
        self.reader, self.space, self._is_reused = reader, space, is_reused
        self.settings = msgspec.json.decode(settings_json, type=Settings)
        self._corrections: Corrections | None = None

    def refresh_edits(self) -> None:
        """Drop the indexes that depend on the edits, if those have changed."""
        corrections = self.reader.get_corrections()
        if corrections is not self._corrections:
            self._corrections = corrections
            self.__dict__.pop("topic_names", None)
            self.__dict__.pop("_banned_rows", None)

    @cached_property
    def signal_name(self) -> str | None:
        """The column of `photos` that the build used as its engagement signal, if any."""
        rows = self.reader.rows("thresholds", ["signal"], topic_id=CORPUS_TOPIC)
        return next((row["signal"] for row in rows if row["signal"] in COUNT_SIGNALS), None)

    @cached_property
    def photos(self) -> PhotoIndex:
        return PhotoIndex(self.reader, ["digest", "owner", *filter(None, [self.signal_name])])

    @cached_property
    def tags(self) -> TagIndex:
        return TagIndex(self.reader, self.photos)

    @cached_property
    def topic_names(self) -> TopicNames:
        return TopicNames(self.reader.topics(), self.reader.rows("topic_tags"))

    @cached_property
    def features(self) -> FeatureStore:
        """Requires a `space`, which a build without images lacks."""
        assert self.space
        return FeatureStore(self.reader, self.photos, self.space)

    @cached_property
    def attractiveness_model(self) -> AttractivenessModel:
        """The corpus-wide model, which every build with images has."""
        (row,) = self.reader.rows("models", ["parameters"], topic_id=CORPUS_TOPIC, kind="attractiveness")
        return msgspec.json.decode(row["parameters"], type=AttractivenessModel)

    @cached_property
    def text_space(self) -> TextSpace | None:
        """The map of the build's feature space, if it has one, with the build's refinement."""
        if not (self.space and (text_space := load_text_space(self.space))):
            return None
        rows = self.reader.rows("models", ["parameters"], topic_id=CORPUS_TOPIC, kind=REFINEMENT_KIND)
        return text_space.refine(rows[0]["parameters"]) if rows else text_space

    @cached_property
    def visual_matcher(self) -> VisualMatcher:
        """Requires a `text_space`."""
        assert self.text_space
        return VisualMatcher(self.features, self.text_space, self._is_reused)

    @cached_property
    def _banned_rows(self) -> IntArray:
        """The photos that are banned from every topic, with the near-duplicates that the build screened out."""
        corpus, everywhere = map(self.reader.get_photo_corrections, (CORPUS_TOPIC, None))
        banned_ids = self._read_screened_bans(CORPUS_TOPIC, corpus) - corpus.bans | everywhere.bans
        return self.photos.find_existing_rows([*banned_ids, *expand_id_forms(self.settings.selection.ban)])

    def read_member_mask(self, topic_id: str) -> BoolArray:
        mask, corrections = np.zeros(len(self.photos), bool), self.reader.get_photo_corrections(topic_id)
        members = self.reader.table("memberships", ["photo_id"], topic_id=topic_id)
        mask[self.photos.find_existing_rows(members["photo_id"])] = True
        mask[self.photos.find_existing_rows(list(corrections.added))] = True
        return mask

    def compute_visible_mask(self, banned_ids: Collection[str] = (), topic_ids: Collection[str] = ()) -> BoolArray:
        """Return the mask of photos that are neither withdrawn by now, nor banned by the lake or by `banned_ids`.

        It also excludes those that are banned or removed from any of `topic_ids`.
        """
        hidden_ids = [*self.reader.get_withdrawn_ids(), *expand_id_forms(banned_ids)]
        for topic_id in topic_ids if self._corrections and self._corrections.photo_edits else ():
            corrections = self.reader.get_photo_corrections(topic_id)
            hidden_ids += [*corrections.bans, *corrections.removed, *self._read_screened_bans(topic_id, corrections)]
        mask = np.ones(len(self.photos), bool)
        mask[self.photos.find_existing_rows(hidden_ids)] = mask[self._banned_rows] = False
        return mask

    def _read_screened_bans(self, topic_id: str, corrections: PhotoCorrections) -> set[str]:
        """Return the photos that the build banned from `topic_id`, except those that were pinned since."""
        rows = self.reader.rows("screened", ["photo_id"], topic_id=topic_id, reason="banned")
        return {row["photo_id"] for row in rows} - {*corrections.pins, corrections.cover}
