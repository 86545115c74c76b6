"""The subjects that reasons name. A subject needs two independent kinds of evidence, or one that is very strong."""

import numpy as np

from photogist.array_types import FloatArray
from photogist.selection.analysis import TopicAnalysis
from photogist.tags.normalization import compute_tag_key
from photogist.text.naming import rank_names
from photogist.text.space import TextSpace
from photogist.text.vocabulary import load_vocabulary

MIN_SUBJECT_SCORE = 4.5  # A calibrated score of the text space.
MIN_CONFIDENCE = 0.9  # For a name from the pixels alone.
MAX_PICKS_NAMED_BY_PIXELS = 20  # Comparing a photo with the whole vocabulary takes about 0.3 ms.


def describe_subjects(analysis: TopicAnalysis, shortlist_indices: list[int]) -> list[str | None]:
    """Return a phrase such as `Subject: tiger` for each of the picks at `shortlist_indices`, or None if in doubt.

    A concept that the classifier predicts is named if the text space agrees, or if the user's ontology has it. In a
    collection without a label, the other picks are named by their pixels alone, or by a predicted tag of their own.
    """
    shortlist, classifier, text_space = analysis.shortlist, analysis.models.concepts, analysis.text_space
    has_label = bool(analysis.context.label)
    concept_names = [shortlist.concepts.top_names[index] for index in shortlist_indices]
    phrases: list[str | None] = [None] * len(shortlist_indices)
    if classifier and classifier.is_curated:
        return [name and f"Subject: {name}" for name in concept_names]
    if text_space:
        entry_indices = {name: _find_subject_entries(name) for name in set(concept_names)}
        pixel_count = 0 if has_label else MAX_PICKS_NAMED_BY_PIXELS
        ranks = [rank for rank, name in enumerate(concept_names) if entry_indices[name] or rank < pixel_count]
        rows = np.array(shortlist_indices)[ranks]
        vectors = text_space.project(shortlist.photos.embedding[rows], shortlist.photos.appearance[rows])
        is_confirmed = _confirm_entries(text_space, vectors, [entry_indices[concept_names[rank]] for rank in ranks])
        for row, rank in enumerate(ranks):
            if is_confirmed[row]:
                phrases[rank] = f"Subject: {concept_names[rank]}"
            elif rank < pixel_count:
                names = (name for name in rank_names(text_space, vectors[[row]]) if name.confidence >= MIN_CONFIDENCE)
                phrases[rank] = next((f"Subject: {name.entry.label}" for name in names), None)
    if classifier and not has_label:
        for rank, (concept_name, tags) in enumerate(
            zip(concept_names, shortlist.photos.tags[shortlist_indices], strict=True)
        ):
            if concept_name and not phrases[rank] and compute_tag_key(concept_name) in map(compute_tag_key, tags):
                phrases[rank] = f"Tagged {concept_name}"
    return phrases


def _find_subject_entries(name: str | None) -> list[int]:
    """Return the vocabulary indices of the senses of `name` that the text space can tell from similar subjects."""
    vocabulary = load_vocabulary()
    return (
        [index for index in vocabulary.find_indices(name) if vocabulary.entries[index].can_name_topic] if name else []
    )


def _confirm_entries(text_space: TextSpace, vectors: FloatArray, entry_indices: list[list[int]]) -> list[bool]:
    """Return whether each of the projected `vectors` reaches `MIN_SUBJECT_SCORE` for any of its `entry_indices`."""
    columns = {index: column for column, index in enumerate(sorted(set[int]().union(*entry_indices)))}
    scores = text_space.score_vectors(vectors, load_vocabulary().vectors[list(columns)]).tolist()
    return [
        any(row[columns[index]] >= MIN_SUBJECT_SCORE for index in indices)
        for row, indices in zip(scores, entry_indices, strict=True)
    ]
