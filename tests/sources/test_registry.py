from typing import get_args

import pytest

from photogist.settings.source import SourceFormat
from photogist.sources.registry import load_scan_planner


@pytest.mark.parametrize("source_format", get_args(SourceFormat))
def test_load_scan_planner_returns_reader_of_format(source_format):
    module_name = {"tsv": "csv", "folder": "directory"}.get(source_format, source_format.replace("-", "_"))
    assert load_scan_planner(source_format).__module__ == f"photogist.sources.formats.{module_name}"
