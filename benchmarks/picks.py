"""Time the selection of 200 picks from 53,829 photos against faiss k-means with 200 centers on the same embeddings.

python benchmarks/picks.py BASELINE_PYTHON SOURCE

The topic has the size of the "rose" topic of Fan et al. (2008). Its features are interpolated from those of SOURCE,
with synthetic owners and faves, so photogist also fits an attractiveness model, applies its filters, and assigns every
photo to a cluster and a pick. It is timed without tags, and with the tags of SOURCE, which adds a concept classifier.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from photogist.array_types import IntArray
from photogist.features.feature_set import FeatureSet, TagLists
from photogist.local.loader import load_dataset
from photogist.numerics.vectors import normalize_rows, quantize_rows
from photogist.scoring.prior import load_prior
from photogist.selection.analysis import TopicContext
from photogist.selection.summary import summarize_collection
from photogist.settings import Settings

PHOTO_COUNT, PICK_COUNT, ROUND_COUNT = 53_829, 200, 5
FAISS_SCRIPT = Path(__file__).parent / "baselines" / "faiss_kmeans.py"


def generate_large_topic(source_photos: FeatureSet, rng: np.random.Generator) -> FeatureSet:
    """Return `PHOTO_COUNT` photos, each interpolated from a random pair of `source_photos`."""
    base_indices, partner_indices = rng.integers(len(source_photos), size=(2, PHOTO_COUNT))

    def blend_vectors(vectors: IntArray) -> IntArray:
        unit_vectors = normalize_rows(vectors)
        index_batches = zip(np.array_split(base_indices, 50), np.array_split(partner_indices, 50), strict=True)
        batches = (unit_vectors[left] + unit_vectors[right] / 2 for left, right in index_batches)
        return np.vstack([quantize_rows(batch + rng.normal(0, 0.02, batch.shape)) for batch in batches])

    photos = source_photos[base_indices]
    partner_layouts = source_photos.handcrafted["layout"][partner_indices]
    photos.handcrafted["layout"] = photos.handcrafted["layout"] // 2 + partner_layouts // 2
    return replace(
        photos,
        photo_ids=np.array([str(index) for index in range(PHOTO_COUNT)], object),
        owners=rng.zipf(1.3, PHOTO_COUNT) % 5000,
        signal=np.floor(rng.lognormal(0, 1.5, PHOTO_COUNT)),
        embedding=blend_vectors(source_photos.embedding),
        appearance=blend_vectors(source_photos.appearance),
    )


def compare_with_faiss(photos: FeatureSet, baseline_python: str) -> str:
    """Time both on `photos` in alternating rounds. Report the medians, the median per-round ratio and the minima."""
    parent_model = load_prior(None).get_model(photos)
    context = TopicContext("rose", parent_model, float(photos.signal.mean()), "faves", is_tag_topic=True, label="rose")
    photogist_seconds, faiss_seconds = [], []
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, normalize_rows(photos.embedding))
        faiss_command = [baseline_python, str(FAISS_SCRIPT), file.name, str(PICK_COUNT)]
        for _ in range(ROUND_COUNT):
            start_time = time.perf_counter()
            selection = summarize_collection(photos, context, Settings(), PICK_COUNT)
            photogist_seconds.append(time.perf_counter() - start_time)
            assert selection and len(selection.picks) == PICK_COUNT
            faiss_seconds.append(float(subprocess.check_output(faiss_command)))
    speedup = np.median(np.divide(faiss_seconds, photogist_seconds))
    # On a loaded machine, faiss's threads contend, which inflates the speedup. The minima are affected least.
    return (
        f"photogist {statistics.median(photogist_seconds):.2f} s, faiss {statistics.median(faiss_seconds):.2f} s, "
        f"{speedup:.2f}x; minimum {min(photogist_seconds):.2f} s and {min(faiss_seconds):.2f} s"
    )


def main(baseline_python: str, source: str) -> None:
    photos = generate_large_topic(load_dataset(source, Settings()).photos, np.random.default_rng(0))
    untagged_photos = replace(photos, tags=TagLists.from_lists([[]] * PHOTO_COUNT))
    print("Without tags:", compare_with_faiss(untagged_photos, baseline_python))
    print("With tags:", compare_with_faiss(photos, baseline_python))
    print(f"Peak RSS of the photogist process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
