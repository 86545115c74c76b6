import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from photogist.search.keys import compute_search_key, list_inflections, list_near_spellings, split_query


@pytest.mark.parametrize(
    ("text", "expected_key"),
    [("San Diego", "sandiego"), ("#puppy", "puppy"), ("Straßenbahn", "strassenbahn"), ("Café", "cafe"), ("йод", "йод")],
)
def test_search_key_ignores_case_spaces_punctuation_and_latin_accents(text, expected_key):
    assert compute_search_key(text) == expected_key


@pytest.mark.parametrize(
    ("singular", "plural"),
    [("tiger", "tigers"), ("city", "cities"), ("glass", "glasses"), ("wolf", "wolves"), ("goose", "geese")],
)
def test_inflections_lead_from_singular_to_plural_and_back(singular, plural):
    assert plural in list_inflections(singular)
    assert singular in list_inflections(plural)


@pytest.mark.parametrize(("key", "other_key"), [("bus", "bu"), ("brass", "bras"), ("cares", "car")])
def test_inflections_omit_unrelated_words(key, other_key):
    assert other_key not in list_inflections(key)


@settings(max_examples=30, derandomize=True)
@given(st.text("abcé", min_size=4, max_size=7))
def test_near_spellings_are_symmetric(key):
    spellings = sorted(spelling for spelling in list_near_spellings(key) if len(spelling) >= 4)
    assert all(key in list_near_spellings(spelling) for spelling in spellings[::20] if "é" in spelling or key.isascii())


@pytest.mark.parametrize("key", ["cub", "2018", "eos350d"])
def test_short_keys_and_numbers_have_no_near_spellings(key):
    assert list_near_spellings(key) == set()


def test_split_query_drops_separators_and_punctuation():
    assert split_query(" dog,snow #b&w - ?") == ["dog", "snow", "b&w"]
