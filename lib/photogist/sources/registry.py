"""The reader of each source format."""

from collections.abc import Callable
from typing import assert_never

from photogist.settings.source import SourceFormat
from photogist.sources.location import SourceLocation
from photogist.sources.rows import ScanPlan


def load_scan_planner(source_format: SourceFormat) -> Callable[[SourceLocation], ScanPlan]:
    """Return the `plan_scan` function for `source_format`. Import only that reader, because some are slow to import."""
    match source_format:
        case "folder":
            from photogist.sources.formats.directory import plan_scan
        case "csv" | "tsv":
            from photogist.sources.formats.csv import plan_scan
        case "jsonl":
            from photogist.sources.formats.jsonl import plan_scan
        case "xlsx":
            from photogist.sources.formats.xlsx import plan_scan
        case "parquet":
            from photogist.sources.formats.parquet import plan_scan
        case "delta":
            from photogist.sources.formats.delta import plan_scan
        case "webdataset":
            from photogist.sources.formats.webdataset import plan_scan
        case "img2dataset":
            from photogist.sources.formats.img2dataset import plan_scan
        case "yfcc100m":
            from photogist.sources.formats.yfcc100m import plan_scan
        case "flickr-api":
            from photogist.sources.formats.flickr_api import plan_scan
        case "flickr-export":
            from photogist.sources.formats.flickr_export import plan_scan
        case _:
            assert_never(source_format)
    return plan_scan
