"""The time to make images searchable and named, against CLIP in PyTorch on each.

As a script, it is the process that is timed: `python -m benchmarks.text_space IMAGE_DIRECTORY ENCODER`.
"""

import sys
from collections.abc import Iterator
from functools import partial
from typing import get_args

from benchmarks.builds import measure_build
from benchmarks.inputs import Inputs
from benchmarks.timing import measure_command
from photogist.local.loader import load_dataset
from photogist.numerics.vectors import normalize_rows
from photogist.settings.features import Encoder
from photogist.settings.loader import load_settings
from photogist.text.space import load_text_space
from photogist.text.vocabulary import load_vocabulary
from photogist.topics.photo_sample import center_embeddings
from photogist.topics.visual_groups import find_groups
from photogist.topics.visual_names import find_evident_names, name_groups

IMAGE_COUNT = 1500


def benchmark_text_space(inputs: Inputs) -> Iterator[str]:
    """Time the encoding, grouping and naming of 1,500 images, and a whole build, against CLIP ViT-B/32 in PyTorch."""
    directory = inputs.prepare_image_directory(IMAGE_COUNT)
    measure_baseline = partial(measure_command, *inputs.prepare_baseline_command("clip_images"))
    measure_baseline(inputs.prepare_image_directory(100))  # Downloads the model and fills the page cache.
    baseline_run = measure_baseline(directory)
    yield f"CLIP in PyTorch: {baseline_run}"
    for encoder in get_args(Encoder):
        run = measure_command(sys.executable, "-m", "benchmarks.text_space", directory, encoder)
        yield f"{encoder} encoder, without Spark: {run}: {baseline_run.seconds / run.seconds:.2f}x"
        run = measure_build(directory, inputs.clear_directory("lake"), f"features.encoder={encoder}")
        yield f"{encoder} encoder, whole build: {run}: {baseline_run.seconds / run.seconds:.2f}x"


def name_directory(directory: str, encoder: str) -> list[str]:
    """Extract and project the vectors of every image in `directory`, and return a name per group, as a build does."""
    photos = load_dataset(directory, load_settings(None, {"features.encoder": encoder})).photos
    text_space = load_text_space(photos.space)
    assert text_space is not None
    vectors = text_space.project(photos.embedding, photos.appearance)
    points, vocabulary = (
        center_embeddings(photos.embedding, normalize_rows(photos.embedding).mean(axis=0)),
        load_vocabulary(),
    )
    labels = find_groups(points, find_evident_names(vectors, text_space, vocabulary))
    group_vectors = [vectors[labels == label] for label in range(labels.max() + 1)]
    names = name_groups(group_vectors, text_space, vocabulary, tagged_entry_indices=(), previous_ids=())
    return [name.key for name in names]


if __name__ == "__main__":
    print(*name_directory(*sys.argv[1:]))
