"""How well each shortlisted photo shows its topic, by its name and its other photos (docs/method.md, "Relevance")."""

from dataclasses import dataclass

import numpy as np

from photogist.array_types import BoolArray, FloatArray
from photogist.features.feature_set import FeatureSet
from photogist.selection.filters import compute_outlier_tiers, compute_support
from photogist.selection.shortlist import Shortlist
from photogist.text.documents import find_documents
from photogist.text.space import MATCH_SCORE, TextSpace
from photogist.text.vocabulary import load_vocabulary

REFERENCE_QUANTILE = 0.9  # The topic's photos at this quantile of the name score are taken to show the topic.
MIN_MATCH_FRACTION = 0.6  # Of the reference score. A photo below it is picked after those above it.
NAME_PENALTY = 6.0  # In standard deviations of appeal, for a photo that is unrelated to the name.
TAG_COUNT_PENALTY = 1.5  # Times the logarithm of a photo's tag count over the median, if that is positive.


@dataclass(frozen=True)
class Relevance:
    """Each array has one row per shortlisted photo."""

    support: FloatArray  # `compute_support`
    penalties: FloatArray  # In standard deviations of appeal.
    tier_masks: list[BoolArray]  # The photos that `combined` may pick, in priority order. No mask is empty.
    demotes_documents: bool


def compute_relevance(
    shortlist: Shortlist, label: str | None, is_tag_topic: bool, text_space: TextSpace | None
) -> Relevance:
    """Return the relevance of `shortlist` to the topic `label`. Without `text_space`, only support is used."""
    photos, sample = shortlist.photos, slice(shortlist.sample_size)
    support = compute_support(
        shortlist.similarity[:, sample], shortlist.duplicates.is_duplicate[:, sample], is_tag_topic
    )
    tier_masks, penalties = compute_outlier_tiers(support, is_tag_topic), np.zeros(len(photos), np.float32)
    if is_tag_topic:  # A tag says less about a photo that has many others.
        tag_counts = np.maximum(photos.tags.count_tags(), 1)
        penalties += TAG_COUNT_PENALTY * np.log(np.maximum(tag_counts / np.median(tag_counts), 1))
    if text_space is None:
        return Relevance(support, penalties, tier_masks, demotes_documents=False)

    if label and (name_scores := compute_name_scores(photos, label, text_space)) is not None:
        reference_score = float(_get_reference_scores(name_scores))
        # The weight rises from 0, at the reference score of unrelated photos, to 1 for a name that the pixels show.
        weight = min(2 * reference_score / MATCH_SCORE - 1, 1)
        if weight > 0:
            penalties += NAME_PENALTY * weight * (1 - name_scores / reference_score).clip(0, 1)
        if weight == 1:
            is_match = name_scores >= MIN_MATCH_FRACTION * reference_score
            tier_masks = [is_match & (tier_masks[0] | (name_scores >= MATCH_SCORE)), is_match | tier_masks[1]]

    is_document = find_documents(text_space, photos.embedding, photos.appearance)
    # Documents are the subject of a named topic that mostly consists of them.
    demotes_documents = not (is_document.all() or ((label or is_tag_topic) and is_document.mean() > 0.5))
    if demotes_documents:
        tier_masks = [*(mask & ~is_document for mask in tier_masks), tier_masks[-1]]
    return Relevance(support, penalties, [mask for mask in tier_masks if mask.any()], demotes_documents)


def compute_name_scores(photos: FeatureSet, label: str, text_space: TextSpace) -> FloatArray | None:
    """Return the calibrated scores (n,) for the sense of `label` that `photos` show best.

    Return None if the vocabulary lacks `label` or has it only as a location, where a photo of any subject belongs.
    """
    vocabulary = load_vocabulary()
    entries = {index: vocabulary.entries[index] for index in vocabulary.find_indices(label)}
    indices = [index for index, entry in entries.items() if not (entry.is_context and entry.label[0].isupper())]
    if not indices:
        return None
    scores = text_space.estimate_scores(photos.embedding, photos.appearance, vocabulary.vectors[indices])
    return scores[:, _get_reference_scores(scores).argmax()]


def _get_reference_scores(scores: FloatArray) -> FloatArray:
    """Return the `REFERENCE_QUANTILE` of `scores` along the first axis."""
    return np.sort(scores, axis=0)[round(REFERENCE_QUANTILE * (len(scores) - 1))]
