import pytest

from photogist.sources.licenses import normalize_license
from tests.sources.corpora import read_column, read_kept_rows, write_file

LICENSE_TEXTS = ["by 2.0", "CC BY 4.0", "CC BY-NC 2.0", "", "99", "house licence", "CC BY-SA 2.0"]


@pytest.fixture
def license_table(tmp_path):
    rows = "".join(f"{index},{text}\n" for index, text in enumerate(LICENSE_TEXTS))
    return write_file(tmp_path / "a.csv", f"id,licence\n{rows}")


@pytest.mark.parametrize(
    ("license_text", "expected_name"),
    [
        ("by-nc-nd 2.0", "CC BY-NC-ND 2.0"),
        ("cc-by-sa-4.0", "CC BY-SA 4.0"),
        ("https://creativecommons.org/licenses/by-nc/3.0/de/deed.en", "CC BY-NC 3.0"),
        ("Creative Commons Attribution-NoDerivatives 4.0 International", "CC BY-ND 4.0"),
        ("Attribution-NonCommercial-ShareAlike License", "CC BY-NC-SA 2.0"),
        ("cc_by", "CC BY"),
        ("http://creativecommons.org/publicdomain/zero/1.0/", "CC0"),
        ("CC0-1.0", "CC0"),
        ("Public Domain Dedication (CC0)", "CC0"),
        ("This work is licensed under a Creative Commons Attribution 4.0 International License.", "CC BY 4.0"),
        (
            "Harbor © 2024 by Ann is licensed under CC BY-NC 4.0. To view a copy of this license, visit x",
            "CC BY-NC 4.0",
        ),
        ("Creative Commons Attribution-Share Alike 3.0 United States License", "CC BY-SA 3.0"),
        ("Attribution-NoDerivs 2.0 (CC BY-ND 2.0)", "CC BY-ND 2.0"),
        ("CC BY-SA 3.0 de", "CC BY-SA 3.0"),
        ("CC BY 2.0 NonCommercial", "CC BY-NC 2.0"),
        ("Not licensed under CC BY", "Not licensed under CC BY"),
        ("CC BY 3.0 revoked", "CC BY 3.0 revoked"),
        ("14", "CC BY-NC 4.0"),
        ("Photo by Ann", "Photo by Ann"),
        ("not CC BY", "not CC BY"),
    ],
)
def test_normalize_license_returns_canonical_name(license_text, expected_name):
    assert normalize_license(license_text) == expected_name


def test_default_allowlist_accepts_every_license(license_table):
    assert list(read_column(license_table, "license").values()) == [text or None for text in LICENSE_TEXTS]


def test_allowlist_rejects_unlisted_or_unknown_license(license_table):
    assert list(read_kept_rows(license_table, licenses=["cc-by", "House Licence", "CC BY-SA 4.0"])) == ["0", "1", "5"]
