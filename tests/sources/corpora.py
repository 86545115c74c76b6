"""Factories for small sources in each format, and helpers that read them."""

import io
import json
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from photogist.errors import UsageError
from photogist.settings.loader import load_settings
from photogist.sources import open_source
from photogist.sources.rows import convert_to_arrow
from photogist.sources.source import read_photo_rows
from tests.images.samples import encode_image

JPEG = encode_image()


def create_settings(topics=None, **source_settings):
    """Return settings in which `topics` is `topics.column` and each other keyword is a `source.*` setting."""
    overrides = {f"source.{key}": value for key, value in source_settings.items()}
    return load_settings(None, {"topics.column": topics} | overrides)


def read_source(path, **options):
    """Return the rows of the source at `path` as dictionaries with the columns of `ROW_SCHEMA`."""
    source = open_source(str(path), create_settings(**options))
    return convert_to_arrow(list(read_photo_rows(source))).to_pylist()


def read_kept_rows(path, **options):
    return {row["photo_id"]: row for row in read_source(path, **options) if row["reason"] is None}


def read_column(path, column_name, **options):
    return {photo_id: row[column_name] for photo_id, row in read_kept_rows(path, **options).items()}


def read_statuses(path, **options):
    """Return the sorted (photo id, status) pairs of `path`. The status is the rejection reason or `kept`."""
    return sorted((row["photo_id"] or "", row["reason"] or "kept") for row in read_source(path, **options))


def get_usage_error(path, **options):
    with pytest.raises(UsageError) as exception_info:
        read_source(path, **options)
    return str(exception_info.value)


def encode_content(content):
    if isinstance(content, dict | list):
        content = json.dumps(content)
    return content.encode() if isinstance(content, str) else content


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_content(content))
    return path


def write_files(directory, contents):
    for name, content in contents.items():
        write_file(directory / name, content)
    return directory


def create_tar(contents):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in contents.items():
            member = content if isinstance(content, tarfile.TarInfo) else tarfile.TarInfo(name)
            data = b"" if member is content else encode_content(content)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def create_zip(contents):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(zipfile.ZipInfo(name), encode_content(content), zipfile.ZIP_DEFLATED)
    return file.getvalue()


def create_workbook(sheets, merged_range=None):
    """Return an .xlsx file with the rows of each of `sheets`. `merged_range` applies to the last sheet."""
    import openpyxl

    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merged_range:
        sheet.merge_cells(merged_range)
    workbook.save(file)
    return file.getvalue()


def create_parquet(columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


def create_yfcc_line(photo_id, tags="", date_taken="2011-06-04 09:15:02.0", is_video=False, digest=None):
    fields = [photo_id, "1@N00", "Some+One", date_taken, "1310001000", "Camera", "%22Title", "", tags, "geo%3Alat%3D1"]
    fields += ["12.5", "41.9", "16", f"http://www.flickr.com/photos/1@N00/{photo_id}/"]
    fields += [f"http://example.invalid/{photo_id}.jpg", "Attribution License"]
    fields += ["http://creativecommons.org/licenses/by/2.0/", "1", "1", "aa", "bb", "jpg", str(int(is_video))]
    return "\t".join(["0", photo_id, digest, *fields[1:]] if digest else fields) + "\n"


def create_search_page(*photos):
    defaults = {"owner": "1@N00", "ispublic": 1, "lastupdate": "100", "license": "4", "safety_level": "0"}
    return {"photos": {"page": 1, "photo": [defaults | photo for photo in photos]}, "stat": "ok"}


def create_export_record(photo_id, **fields):
    page_url = f"https://www.flickr.com/photos/1@N00/{photo_id}/"
    defaults = {"id": photo_id, "photopage": page_url, "privacy": "public", "safety": "safe", "geo": [], "tags": []}
    return {f"photo_{photo_id}.json": defaults | fields}
