"""Held-out accuracy of the trained models and the filters: the measurements in docs/evaluation.md.

python benchmarks/quality_models.py CONCEPTS.csv LANDMARKS.csv [section.key=value ...]

CONCEPTS has Flickr tags and a `labels` column. LANDMARKS has a `label` column and its parent class in `group`.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

from photogist.array_types import FloatArray
from photogist.evaluation.datasets import EvaluationSet, load_evaluation_sets
from photogist.features.encoding import TRAITS
from photogist.features.feature_set import FeatureSet, TagLists
from photogist.scoring.attractiveness import AttractivenessModel, fit_attractiveness
from photogist.scoring.concepts import fit_concepts
from photogist.scoring.engagement import count_award_tags
from photogist.scoring.ontology import Concept
from photogist.scoring.prior import load_prior
from photogist.selection.filters import filter_blank_images
from photogist.settings import Settings
from photogist.settings.loader import load_settings
from photogist.tags.normalization import compute_tag_key

CORE_AWARD_PATTERN = re.compile(r"abigfave|explore.*|top[fv]\d+|.*interestingness.*")
AUC_SPLITTER = RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0)
ACCURACY_REPEAT_COUNT = 20  # With few repeats, the variance between splits dominates the accuracy.


def fit_model(photos: FeatureSet, parent: AttractivenessModel) -> AttractivenessModel:
    return fit_attractiveness(photos, float(photos.signal.mean()), parent, 5000)


def measure_award_auc(photos: FeatureSet) -> Iterator[str]:
    """Yield the cross-validated AUC for several definitions of the label. Tags supply labels, never model inputs.

    `photos.signal` counts all award tags. Each definition is a training signal and a test label.
    """
    tagged_photos, prior = photos[~np.isnan(photos.signal)], load_prior(None).get_model(photos)
    award_counts = tagged_photos.signal
    has_core_award = np.array([any(map(CORE_AWARD_PATTERN.fullmatch, tags)) for tags in tagged_photos.tags])
    label_definitions = {
        "a core award": (has_core_award, has_core_award),
        "any award": (award_counts > 0, award_counts > 0),
        "more awards than the mean": (award_counts, award_counts > award_counts.mean()),
        "a core award, trained on the counts as in a build": (award_counts, has_core_award),
    }
    for name, (signal, is_positive) in label_definitions.items():
        rated_photos, fold_aucs = replace(tagged_photos, signal=signal.astype(float)), []
        for train_indices, test_indices in AUC_SPLITTER.split(is_positive, is_positive):
            scores = fit_model(rated_photos[train_indices], prior).predict_scores(rated_photos[test_indices])
            fold_aucs.append(roc_auc_score(is_positive[test_indices], scores))
        prior_auc = roc_auc_score(is_positive, prior.predict_scores(tagged_photos))
        yield (
            f"AUC for {name}, {is_positive.sum()} of {len(tagged_photos)}: {np.mean(fold_aucs):.3f}; "
            f"the prior alone {prior_auc:.3f}"
        )
    non_core_tags = [[tag for tag in tags if not CORE_AWARD_PATTERN.fullmatch(tag)] for tags in tagged_photos.tags]
    tag_auc = roc_auc_score(has_core_award, [count or 0 for count in count_award_tags(non_core_tags, Settings())])
    yield f"AUC for a core award, from the photo's other award tags and no image: {tag_auc:.3f}"


def measure_concept_accuracy(groups: list[EvaluationSet], dataset: EvaluationSet) -> str:
    """Cross-validate the concept classifier on `dataset`, with a two-level ontology that has a node per group."""

    def build_leaves(group: EvaluationSet) -> tuple[Concept, ...]:
        names = sorted(set[str]().union(*group.labels))
        return tuple(Concept(name, frozenset([compute_tag_key(name)])) for name in names)

    ontology = Concept("", children=tuple(Concept(group.name, children=build_leaves(group)) for group in groups))
    true_labels = np.array([min(labels) for labels in dataset.labels])
    photos = replace(dataset.photos, tags=TagLists.from_lists([label] for label in true_labels))
    splitter = RepeatedStratifiedKFold(n_splits=5, n_repeats=ACCURACY_REPEAT_COUNT, random_state=0)
    fold_accuracies = []
    for train_indices, test_indices in splitter.split(true_labels, true_labels):
        classifier = fit_concepts(photos[train_indices], ontology, 3)
        assert classifier
        names, confidences = classifier.predict_confidences(photos[test_indices])
        fold_accuracies.append(np.mean(np.array(names)[confidences.argmax(axis=1)] == true_labels[test_indices]))
    accuracies = np.reshape(fold_accuracies, (ACCURACY_REPEAT_COUNT, -1)).mean(axis=1)
    return (
        f"Top-down accuracy, {len(set(true_labels))} classes: "
        f"{accuracies.mean():.4f} ({accuracies.min():.3f} to {accuracies.max():.3f})"
    )


def measure_topic_adaptation(photos: FeatureSet, trait: str) -> str:
    """Compare topic and corpus models on two random topics whose synthetic faves rise and fall with `trait`."""
    rng = np.random.default_rng(0)
    values = photos.handcrafted["traits"][:, TRAITS.index(trait)].astype(float)
    signs = rng.choice([1, -1], len(photos))
    faves: FloatArray = rng.poisson(np.exp(1 + signs * (values - values.mean()) / values.std() / 2)).astype(float)
    photos, is_training = replace(photos, signal=faves), rng.random(len(photos)) < 0.7
    corpus_model = fit_model(photos[is_training], load_prior(None).get_model(photos))
    results = []
    for topic_mask in (signs > 0, signs < 0):
        train_photos, test_photos = photos[is_training & topic_mask], photos[~is_training & topic_mask]
        topic_auc, corpus_auc = (
            roc_auc_score(test_photos.signal > train_photos.signal.mean(), model.predict_scores(test_photos))
            for model in (fit_model(train_photos, corpus_model), corpus_model)
        )
        results.append(f"{topic_auc:.2f} against the corpus model's {corpus_auc:.2f}")
    return f"Synthetic faves by {trait}, AUC of each topic's model: " + "; ".join(results)


def main(concepts_path: str, landmarks_path: str, *overrides: str) -> None:
    settings = load_settings(None, overrides)
    (concept_set,) = load_evaluation_sets(concepts_path, settings, labels="labels")
    print(*measure_award_auc(concept_set.photos), sep="\n")
    (landmark_set,) = load_evaluation_sets(landmarks_path, settings, labels="label")
    landmark_groups = load_evaluation_sets(landmarks_path, settings, labels="label", group="group")
    print(measure_concept_accuracy(landmark_groups, landmark_set))
    for trait in ("brightness", "colorfulness"):
        print(measure_topic_adaptation(concept_set.photos, trait))
    records = np.concatenate([concept_set.photos.handcrafted, landmark_set.photos.handcrafted])
    blank_count = (~filter_blank_images(records, np.ones(len(records), bool))).sum()
    print(f"Of {len(records)} real photos, {blank_count} are classified as blank")


if __name__ == "__main__":
    main(*sys.argv[1:])
