import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from photogist.tags.normalization import compute_tag_key, normalize_tag


@pytest.mark.parametrize(
    "spellings",
    [
        ("Old Fountain", "oldfountain", "old-fountain"),
        ("città", "CITTA\u0300"),
        ("Straße", "strasse"),
        ("ﾃｽﾄ", "テスト"),
    ],
)
def test_compute_tag_key_is_equal_for_equivalent_spellings(spellings):
    assert len(set(map(compute_tag_key, spellings))) == 1


@pytest.mark.parametrize(("first_tag", "second_tag"), [("cañón", "canon"), ("काम", "कम"), ("🐈", "🐕")])
def test_compute_tag_key_distinguishes_diacritics_or_emoji(first_tag, second_tag):
    assert compute_tag_key(first_tag) != compute_tag_key(second_tag)


@given(st.text(st.characters(codec="utf-8"), max_size=12))
def test_normalize_tag_preserves_key(tag):
    assert compute_tag_key(normalize_tag(tag)) == compute_tag_key(tag)


@pytest.mark.parametrize("module_name", ["photogist.tags.normalization", "photogist.tags.stop_tags"])
def test_module_does_not_import_numerical_libraries(module_name):
    script = f"import sys, {module_name}; print({{'numpy', 'pyarrow', 'nltk'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
