"""Cover photos: a short ranking per topic, and an assignment that gives each topic a distinct one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from photogist.features.feature_set import FeatureSet
from photogist.numerics.vectors import normalize_rows, quantize_rows, standardize_scores
from photogist.selection.analysis import TopicAnalysis

MAX_COVER_CANDIDATES = 24
MAX_APPEAL = 1.0  # In standard deviations. More does not compensate for being atypical.
RELEVANCE_WEIGHT = 1.5
SIGNATURE_DIMENSIONS = 64  # Of the embedding. They suffice to recognize a near-duplicate.
MAX_SIGNATURE_COSINE = 0.85


@dataclass(frozen=True)
class CoverCandidate:
    photo_id: str
    signature: bytes  # At most 128 int8 values, independent of the topic. Near-duplicates have a high cosine.


def rank_cover_candidates(analysis: TopicAnalysis) -> list[CoverCandidate]:
    """Return up to `MAX_COVER_CANDIDATES` shortlisted photos that are relevant, typical and attractive.

    A topic whose cover an editor chose has only that photo.
    """
    if cover_id := analysis.context.cover_id:
        return _create_candidates(analysis.photos[analysis.photos.match_ids([cover_id])])
    shortlist, relevance = analysis.shortlist, analysis.relevance
    tiers = np.argmax([*relevance.tier_masks, np.ones(len(shortlist.photos), bool)], axis=0)
    sample = slice(shortlist.sample_size)
    typicality = (shortlist.duplicates.sample_weights * (tiers == 0))[sample] @ shortlist.similarity[sample]
    scores = (
        standardize_scores(typicality) + shortlist.appeal.clip(max=MAX_APPEAL) - RELEVANCE_WEIGHT * relevance.penalties
    )
    order = np.lexsort((-scores, tiers))[:MAX_COVER_CANDIDATES]
    return _create_candidates(shortlist.photos[order[tiers[order] < len(relevance.tier_masks)]])


def assign_covers(candidates_by_topic: Mapping[str, Sequence[CoverCandidate]]) -> dict[str, str]:
    """Return a distinct cover photo id by topic id. Earlier topics in `candidates_by_topic` choose first.

    A topic takes its best candidate that is no near-duplicate of another cover. If it has none, it takes any unused
    candidate, if necessary by moving other topics to theirs. It is omitted only if no such assignment exists.
    """
    topics_by_cover: dict[str, str] = {}
    dimension = max(
        (len(candidates[0].signature) for candidates in candidates_by_topic.values() if candidates), default=0
    )
    signatures, signature_count = np.zeros((len(candidates_by_topic), dimension), np.float32), 0
    for topic_id, candidates in candidates_by_topic.items():
        for candidate in candidates:
            if candidate.photo_id in topics_by_cover:
                continue
            signature = normalize_rows(np.frombuffer(candidate.signature, np.int8)[None])[0]
            if not (signatures[:signature_count] @ signature > MAX_SIGNATURE_COSINE).any():
                topics_by_cover[candidate.photo_id], signatures[signature_count] = topic_id, signature
                signature_count += 1
                break
        else:
            _augment_matching(topic_id, candidates_by_topic, topics_by_cover)
    return {topic_id: photo_id for photo_id, topic_id in topics_by_cover.items()}


def _augment_matching(
    new_topic_id: str, candidates_by_topic: Mapping[str, Sequence[CoverCandidate]], topics_by_cover: dict[str, str]
) -> None:
    """Add `new_topic_id` to `topics_by_cover` along the shortest augmenting path, if there is one."""
    # Each queued topic has the reassignments, as (photo id, topic id), that take its present cover from it.
    queue: list[tuple[str, tuple[tuple[str, str], ...]]] = [(new_topic_id, ())]
    visited_photo_ids = set()
    for topic_id, path in queue:
        for candidate in candidates_by_topic[topic_id]:
            if candidate.photo_id not in visited_photo_ids:
                visited_photo_ids.add(candidate.photo_id)
                extended_path = (*path, (candidate.photo_id, topic_id))
                if candidate.photo_id not in topics_by_cover:
                    topics_by_cover.update(extended_path)
                    return
                queue.append((topics_by_cover[candidate.photo_id], extended_path))


def _create_candidates(photos: FeatureSet) -> list[CoverCandidate]:
    layouts = photos.handcrafted["layout"].astype(np.float32)
    parts = (layouts - layouts.mean(axis=1, keepdims=True), photos.embedding[:, :SIGNATURE_DIMENSIONS])
    signatures = quantize_rows(np.hstack([normalize_rows(part) for part in parts]))
    return list(map(CoverCandidate, photos.photo_ids, map(np.ndarray.tobytes, signatures), strict=True))
