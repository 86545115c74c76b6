import pytest

from photogist.local import extraction
from tests.local.albums import create_album


@pytest.fixture
def album_directory(tmp_path):
    return create_album(tmp_path / "album")


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    """An empty feature cache that also stores the features of files that were just written."""
    monkeypatch.setenv("PHOTOGIST_FEATURE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(extraction, "FINE_TICK_NS", 0)
    return tmp_path / "cache"


@pytest.fixture
def extracted_ids(cache_directory, monkeypatch):
    """The ids that each extraction has decoded, appended as one list per extraction."""
    id_lists, iter_feature_rows = [], extraction._iter_feature_rows

    def record_ids(rows, *arguments):
        id_lists.append([row.photo_id for row in rows])
        return iter_feature_rows(rows, *arguments)

    monkeypatch.setattr(extraction, "_iter_feature_rows", record_ids)
    return id_lists
