import pytest

from photogist.tags.string_similarity import is_abbreviation, is_accent_or_plural_variant, is_spelling_variant


@pytest.mark.parametrize(
    ("short_key", "long_key", "expected"),
    [
        ("color", "colour", True),
        ("architektur", "architecture", True),
        ("track", "truck", False),
        ("stalactite", "stalagmite", False),
        ("easttexas", "westtexas", False),
        ("highway1", "highway10", False),
    ],
)
def test_is_spelling_variant_accepts_only_alternative_spellings(short_key, long_key, expected):
    assert is_spelling_variant(short_key, long_key) == expected


@pytest.mark.parametrize(
    ("short_key", "long_key", "expected"),
    [
        ("haleakala", "haleakalā", True),
        ("selfie", "selfies", True),
        ("blume", "blumen", True),
        ("कम", "काम", False),
        ("alaska", "alaskan", False),
    ],
)
def test_is_accent_or_plural_variant_accepts_only_latin_accents_or_plurals(short_key, long_key, expected):
    assert is_accent_or_plural_variant(short_key, long_key) == expected


@pytest.mark.parametrize(("key", "expected"), [("bw", True), ("blackwhite", True), ("black", False), ("wb", False)])
def test_is_abbreviation_requires_every_content_word_in_order(key, expected):
    assert is_abbreviation(key, ["black", "and", "white"]) == expected
