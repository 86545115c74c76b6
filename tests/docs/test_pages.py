"""The manual's settings examples and links."""

import re

import pytest

import photogist
from tests.docs.pages import PAGES, read_code_blocks


@pytest.mark.parametrize("toml_text", read_code_blocks("toml"), ids=lambda toml_text: toml_text[:12])
def test_settings_example_overrides_defaults(tmp_path, toml_text):
    (tmp_path / "example.toml").write_text(toml_text)
    assert photogist.load_settings(tmp_path / "example.toml") != photogist.load_settings()


@pytest.mark.parametrize("page_path", PAGES.values(), ids=list(PAGES))
def test_relative_links_resolve(page_path):
    for relative_path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page_path.read_text()):
        target_path = page_path.parent / relative_path if relative_path else page_path
        assert target_path.exists(), relative_path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target_path.read_text(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{target_path.name} has no heading for #{anchor}"


def test_readme_links_to_every_page():
    linked_names = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES["README.md"].read_text()))
    assert linked_names == PAGES.keys() - {"README.md", "CHANGELOG.md"}
