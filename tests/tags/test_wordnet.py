import itertools
import random
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

from photogist.tags import wordnet
from tests.processes import skip_or_fail

SYSTEM_WORDNET_DIRECTORY = Path("/usr/share/wordnet")
SENSE_COUNT = 82_115
NOUNS = ["dog", "cat", "car", "beach", "sand", "crane", "paris", "einstein", "waterfall", "music", "entity", "bank"]

pytestmark = pytest.mark.filterwarnings("ignore:The multilingual")


@pytest.fixture(scope="module")
def nltk_reader():
    if not SYSTEM_WORDNET_DIRECTORY.is_dir():
        skip_or_fail("Debian's wordnet-base")
    from tools.derive_wordnet import open_wordnet  # NLTK is slow to import.

    with open_wordnet(SYSTEM_WORDNET_DIRECTORY) as reader:
        yield reader


def test_compute_path_lengths_matches_dijkstra_through_common_ancestors():
    edges = [(child, parent) for child in range(SENSE_COUNT) for parent in wordnet.get_sense(child).hypernym_ids]
    graph = sparse.csr_array((np.ones(len(edges)), tuple(np.transpose(edges))), shape=(SENSE_COUNT, SENSE_COUNT))
    rng = random.Random(0)
    sense_id_lists = [rng.sample(range(SENSE_COUNT), rng.randint(1, 4)) for _ in range(40)]
    distances = [csgraph.dijkstra(graph, indices=sense_ids, min_only=True) for sense_ids in sense_id_lists]
    expected = [[(source + target).min() for target in distances] for source in distances]
    assert wordnet.compute_path_lengths(sense_id_lists).tolist() == expected


def test_compute_path_lengths_returns_max_length_for_empty_sense_list():
    assert wordnet.compute_path_lengths([[], wordnet.get_noun_sense_ids("dog")]).tolist() == [[38, 38], [38, 0]]


def test_compute_path_lengths_matches_nltk(nltk_reader):
    synset_lists = [nltk_reader.synsets(noun, "n") for noun in NOUNS]
    expected = [
        [
            min(source.shortest_path_distance(target) for source, target in itertools.product(sources, targets))
            for targets in synset_lists
        ]
        for sources in synset_lists
    ]
    assert wordnet.compute_path_lengths([wordnet.get_noun_sense_ids(noun) for noun in NOUNS]).tolist() == expected


@pytest.mark.parametrize("noun", NOUNS)
def test_get_noun_sense_ids_matches_nltk(nltk_reader, noun):
    sense_names = [wordnet.get_sense(sense_id).name for sense_id in wordnet.get_noun_sense_ids(noun)]
    assert sense_names == [synset.name() for synset in nltk_reader.synsets(noun, "n")]


def test_plural_suffix_rules_match_nltk(nltk_reader):
    assert list(wordnet.PLURAL_SUFFIX_RULES) == nltk_reader.MORPHOLOGICAL_SUBSTITUTIONS["n"]


@pytest.mark.parametrize(
    ("key", "expected"),
    [("birds", "bird"), ("leaves", "leaf"), ("geese", "goose"), ("skies", "sky"), ("glass", None), ("bus", None)],
)
def test_find_singular_returns_singular_of_plurals_only(key, expected):
    assert wordnet.find_singular(key) == expected
