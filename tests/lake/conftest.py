import shutil

import pytest

from photogist import open_lake
from tests.lake.edited_lakes import write_lake


@pytest.fixture(scope="session")
def unedited_lake_path(tmp_path_factory):
    return write_lake(tmp_path_factory.mktemp("unedited") / "lake")


@pytest.fixture
def editable_lake(unedited_lake_path, tmp_path):
    """An open copy of the lake of `edited_lakes`. A test that reads it also checks that it sees later edits."""
    lake = open_lake(shutil.copytree(unedited_lake_path, tmp_path / "my lake [1]"))
    lake.topics()
    return lake
