import unicodedata

import pytest

from photogist.sources import open_source
from tests.sources.corpora import JPEG, create_settings, read_column, read_statuses, write_file, write_files

COMPOSED_NAME = unicodedata.normalize("NFC", "Zürich/privé.jpg")
DECOMPOSED_NAME = unicodedata.normalize("NFD", COMPOSED_NAME)
MIXED_NAME = COMPOSED_NAME.split("/")[0] + "/" + DECOMPOSED_NAME.split("/")[1]

name_pairs = pytest.mark.parametrize(
    ("stored_name", "listed_name"),
    [(DECOMPOSED_NAME, COMPOSED_NAME), (COMPOSED_NAME, DECOMPOSED_NAME), (MIXED_NAME, COMPOSED_NAME)],
)


@name_pairs
def test_join_matches_equivalent_id_and_keeps_the_stored_one(tmp_path, stored_name, listed_name):
    write_files(tmp_path, {f"photos/{stored_name}": JPEG, "flags.csv": f"id,private\n{listed_name},True\n"})
    assert read_statuses(tmp_path / "photos", join=str(tmp_path / "flags.csv")) == [(stored_name, "private")]


@name_pairs
def test_listed_path_resolves_to_equivalent_file(tmp_path, stored_name, listed_name):
    image_path = write_file(tmp_path / stored_name, JPEG)
    table_path = write_file(tmp_path / "a.csv", f"path\n{listed_name}\nZürich/é.jpg\n")
    assert read_column(table_path, "path") == {listed_name: str(image_path)}


def test_directory_with_equivalent_names_is_deduplicated(tmp_path):
    write_files(tmp_path, {COMPOSED_NAME: JPEG, DECOMPOSED_NAME: JPEG})
    assert sorted(status for _, status in read_statuses(tmp_path)) == ["duplicate", "kept"]
    assert not open_source(str(tmp_path), create_settings()).has_unique_ids
