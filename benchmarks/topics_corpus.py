"""Synthetic photo rows with a realistic tag distribution.

The distribution is modeled on 161,687 tagged Flickr photos from US national parks: 8 to 9 tags per photo, Zipf-
distributed tags and owners, and identical tag sets on consecutive photos. It adds two kinds of skew: one owner has 10%
of the photos, and one photo in 100,000 has about 1,000 tags.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from photogist.array_types import IntArray
from photogist.settings.topics import TopicSettings
from photogist.tags import wordnet
from photogist.tags.stop_tags import get_stop_tag_reason

PHOTOS_PER_FILE = 250_000
TAG_COUNT = 1_000_000
NOUN_COUNT = 20_000  # The most frequent tags are WordNet nouns, so that disambiguation has a realistic cost.
THEME_COUNT = 400
PHOTOS_PER_TAG_SET = 3


def list_frequent_nouns(noun_count: int) -> list[str]:
    """Return the `noun_count` most frequent WordNet nouns, which also have the most senses. Exclude stop tags."""
    keys = pq.read_table(wordnet.WORDS_PATH, columns=["key"])["key"].to_pylist()
    use_counts = {key: sum(word.use_counts) for key in keys if (word := wordnet.get_word(key)) and word.sense_ids}
    nouns = sorted(use_counts, key=lambda key: -use_counts[key])
    return [noun for noun in nouns if not get_stop_tag_reason(noun, TopicSettings())][:noun_count]


def write_corpus(output_directory: Path, photo_count: int) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for part_index, table in enumerate(generate_tagged_photos(photo_count)):
        pq.write_table(table, output_directory / f"part-{part_index:03}.parquet")


def generate_tagged_photos(photo_count: int) -> Iterator[pa.Table]:
    """Yield `photo_count` rows of `photo_id`, `owner` and `tags`, in tables of at most `PHOTOS_PER_FILE` rows."""
    tags = pa.array([*list_frequent_nouns(NOUN_COUNT), *(f"place{index}x" for index in range(TAG_COUNT - NOUN_COUNT))])
    for part_index, start in enumerate(range(0, photo_count, PHOTOS_PER_FILE)):
        yield _generate_part(part_index, tags, owner_count=photo_count // 18).slice(0, photo_count - start)


def _sample_zipf(
    rng: np.random.Generator, sample_count: int, value_count: int, exponent: float, offset: float
) -> IntArray:
    """Draw `sample_count` indices below `value_count`, with probability proportional to (index + offset)^-exponent."""
    weights = (np.arange(value_count) + offset) ** -exponent
    return np.searchsorted(np.cumsum(weights / weights.sum())[:-1], rng.random(sample_count))


def _generate_part(part_index: int, tags: pa.Array, owner_count: int) -> pa.Table:
    rng = np.random.default_rng(part_index)
    set_count = PHOTOS_PER_FILE // PHOTOS_PER_TAG_SET
    set_sizes = np.clip(rng.lognormal(2.0, 0.7, set_count).round().astype(int), 1, 75)
    set_sizes[rng.random(set_count) < 1e-5] = 2400  # About 1,000 after deduplication.
    set_indices = np.repeat(np.arange(set_count), set_sizes)
    tag_indices = _sample_zipf(rng, len(set_indices), TAG_COUNT, exponent=1.25, offset=12)
    # To create co-occurrence, replace half of the less frequent tags with the nearest tag of their set's theme.
    is_themed = (tag_indices >= THEME_COUNT) & (rng.random(len(set_indices)) < 0.5)
    theme_indices = rng.integers(THEME_COUNT, size=set_count)[set_indices]
    tag_indices = np.where(is_themed, tag_indices - tag_indices % THEME_COUNT + theme_indices, tag_indices)
    set_indices, tag_indices = np.divmod(np.unique(set_indices * TAG_COUNT + tag_indices), TAG_COUNT)
    set_offsets = pa.array(np.searchsorted(set_indices, np.arange(set_count + 1)), pa.int32())
    tag_sets = pa.ListArray.from_arrays(set_offsets, tags.take(tag_indices))
    is_top_owner = rng.random(set_count) < 0.1
    owner_ids = np.where(is_top_owner, -1, _sample_zipf(rng, set_count, owner_count, exponent=0.8, offset=50))
    repeated_indices = rng.integers(set_count, size=PHOTOS_PER_FILE - set_count)
    photo_to_set = np.sort(np.concatenate([np.arange(set_count), repeated_indices]))
    return pa.table(
        {
            "photo_id": pa.array(10**10 + part_index * PHOTOS_PER_FILE + np.arange(PHOTOS_PER_FILE)).cast(pa.string()),
            "owner": pa.array(owner_ids[photo_to_set]).cast(pa.string()),
            "tags": tag_sets.take(photo_to_set),
        }
    )
