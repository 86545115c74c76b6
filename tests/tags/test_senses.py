import pytest

from photogist.tags import wordnet
from photogist.tags.senses import disambiguate_key, get_hypernym_paths
from photogist.tags.word_segmentation import WordSegmenter


@pytest.mark.parametrize(
    ("key", "neighbor_keys", "expected_ancestor"),
    [
        ("crane", ["bird", "heron"], "bird.n.01"),
        ("crane", ["boom", "winch"], "device.n.01"),
        ("mouse", ["rat", "animal"], "rodent.n.01"),
        ("mouse", ["computer", "keyboard", "screen"], "device.n.01"),
        ("turkey", ["istanbul", "ankara"], "country.n.02"),
        ("woods", ["tree"], "vegetation.n.01"),
        ("windows", [], "window.n.01"),
        ("tiger", [], "big_cat.n.01"),
        ("white", [], "color.n.01"),
        ("cedarfalls", ["autumn", "season", "river"], "waterfall.n.01"),
        ("oldfountain", [], "fountain.n.01"),
    ],
)
def test_disambiguate_key_selects_sense_supported_by_neighbors(key, neighbor_keys, expected_ancestor):
    sense_id = disambiguate_key(key, [(neighbor_key, 0.6) for neighbor_key in neighbor_keys], WordSegmenter())
    assert expected_ancestor in wordnet.get_hypernym_path(sense_id)


def test_get_hypernym_paths_returns_path_from_root_to_sense():
    (path,) = get_hypernym_paths(["Cats"])
    assert (path[0], *path[-2:]) == ("entity.n.01", "feline.n.01", "cat.n.01")


def test_get_hypernym_paths_returns_empty_path_for_tags_without_sense():
    assert get_hypernym_paths(["frauenkirche", "噴水", "bw", "beautiful", "of", ""]) == [()] * 6
