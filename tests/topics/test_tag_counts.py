import itertools
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from photogist.settings.topics import TopicSettings
from photogist.tags.normalization import compute_tag_key
from photogist.topics import tag_counts
from photogist.topics.assignment import TopicAssigner, compute_key_array
from tests.topics.corpora import create_photo_table
from tools.harness.in_memory_topics import InMemoryTagCounter

KEYS = ["cat", "dog", "oldfountain", "sea"]
ASSIGNER = TopicAssigner({key: term_index for term_index, key in enumerate(KEYS)}, np.arange(4), 4)
PHOTO_ROWS = st.lists(
    st.tuples(st.sampled_from("abcd"), st.lists(st.sampled_from([*KEYS, "Cat", "Old Fountain", "other"]), max_size=6))
)


def create_counter(rows):
    return InMemoryTagCounter(create_photo_table(rows), TopicSettings(voters="owners"))


@given(PHOTO_ROWS, st.sampled_from([1, 7, 10**6]))
def test_count_pairs_counts_owners_with_both_tags_on_one_photo(rows, pairs_per_chunk):
    owners_by_pair = defaultdict(set)
    for owner, tags in rows:
        for key_pair in itertools.product(map(compute_tag_key, tags), repeat=2):
            owners_by_pair[key_pair].add(owner)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tag_counts, "PAIRS_PER_CHUNK", pairs_per_chunk)
        pair_counts = create_counter(rows).count_pairs(ASSIGNER)
    expected = [[len(owners_by_pair[row_key, column_key]) for column_key in KEYS] for row_key in KEYS]
    assert pair_counts.tolist() == expected


@given(PHOTO_ROWS)
def test_count_spellings_returns_every_spelling(rows):
    assert set(create_counter(rows).count_spellings(100)) == {tag for _, tags in rows for tag in tags}


@given(PHOTO_ROWS)
def test_count_spellings_sums_to_owner_count_per_key(rows):
    vote_counts = create_counter(rows).count_spellings(100)
    for key in KEYS:
        owners = {owner for owner, tags in rows if key in map(compute_tag_key, tags)}
        assert sum(count for spelling, count in vote_counts.items() if compute_tag_key(spelling) == key) == len(owners)


def test_count_spellings_limits_tag_sets_per_contributor():
    rows = [("a", [f"photo{index}"]) for index in range(1500)]
    assert len(create_counter(rows).count_spellings(10**6)) == 1000


def test_count_spellings_limits_tags_per_set():
    rows = [("a", [f"word{index}" for index in range(1000)])]
    assert len(create_counter(rows).count_spellings(10**6)) == 100


@given(st.lists(st.text("aZ9 é\n", max_size=4)))
def test_compute_key_array_matches_compute_tag_key(tags):
    assert compute_key_array(pa.array(tags, pa.string())).to_pylist() == list(map(compute_tag_key, tags))
