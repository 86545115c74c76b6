"""Corrupt files must produce rows or a UsageError, never another exception. Set FUZZ_ROUNDS=5000 for a longer run."""

import bz2
import json
import os
import random
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from photogist.errors import UsageError
from photogist.images.formats import ImageError
from photogist.images.loader import get_image_filename, load_image
from tests.images.samples import add_iptc, create_exif, create_xmp, draw_scene, encode_dng, encode_image
from tests.sources import corpora
from tests.sources.corpora import (
    create_export_record,
    create_search_page,
    create_tar,
    create_zip,
    encode_content,
    read_source,
    write_file,
    write_files,
)

ROUND_COUNT = int(os.environ.get("FUZZ_ROUNDS", "60"))
SETTINGS = corpora.create_settings(max_pixels=1_000_000).source

PIXELS = draw_scene(16, 12)
JPEG = encode_image(PIXELS, optimize=True)
XMP = create_xmp(["a", "b|c"], 'xap:Rating="3" exif:GPSLatitude="33,30.0S" exif:DateTimeOriginal="2011-06-04T09:15"')
CELLS = {"id": "1", "path": "a.jpg", "tags": "a, b", "faves": "1,234", "date_taken": "24/06/2011", "lat": "1.5"}
CELLS |= {"lon": 2, "public": "yes", "embedding": "[1, 2]", "license": "by 2.0", "rating": 3, "owner": "o"}
DOWNLOAD_RECORD = {
    "key": "0",
    "url": "u",
    "status": "success",
    "original_width": 40,
    "original_height": 30,
    "exif": "{}",
}
SEARCH_RESULT = {
    "id": "1",
    "tags": "a b",
    "datetaken": "2020-01-01 10:00:00",
    "latitude": 1,
    "longitude": 2,
    "views": "3",
}
PHOTO_INFO = {"id": "1", "tags": {"tag": [{"raw": "A"}]}, "owner": {"nsid": "o"}, "dates": {"lastupdate": "100"}}
EXPORT_RECORD = create_export_record(
    "90000001", tags=[{"tag": "a"}], geo={"latitude": "1", "longitude": "2"}, count_faves="2"
)


def encode_parquet(*records):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(records), sink, compression="none", store_schema=False)
    return sink.getvalue().to_pybytes()


# The files of each source. The tests corrupt the first one.
JSON_SOURCES = {
    "jsonl": {"a.jsonl": CELLS},
    "search": {"a.json": create_search_page(SEARCH_RESULT, SEARCH_RESULT)},
    "getinfo": {"a.json": {"photo": PHOTO_INFO, "stat": "ok"}, "b.json": create_search_page(SEARCH_RESULT)},
    "coco": {
        "a.json": {
            "images": [{"id": 1, "license": 1}, {"id": 2}],
            "annotations": [{"image_id": 1, "category_id": 1}],
            "categories": [{"id": 1, "name": "a"}],
            "licenses": [{"id": 1, "name": "b", "url": "c"}],
        }
    },
    "export": EXPORT_RECORD | {"a_90000001_o.jpg": JPEG},
}
SOURCES = JSON_SOURCES | {
    "csv": {"a.csv": "\n".join([",".join(CELLS), *[",".join(f'"{cell}"' for cell in CELLS.values())] * 3])},
    "yfcc": {
        "yfcc100m_dataset": corpora.create_yfcc_line("1", "a+b,%26") + corpora.create_yfcc_line("2", digest="abcdef")
    },
    "bz2": {"yfcc100m_dataset.bz2": bz2.compress(corpora.create_yfcc_line("1").encode())},
    "export zip": {"7_ab_part1.zip": create_zip(EXPORT_RECORD | {"a_90000001_o.jpg": JPEG})},
    "tar": {"000.tar": create_tar({"0.jpg": JPEG, "0.json": CELLS, "é" * 60 + ".txt": "a b"})[:5632]},
    "download": {
        "000.tar": create_tar({"0.json": DOWNLOAD_RECORD, "0.jpg": encode_image(draw_scene(16, 16), optimize=True)})[
            :2560
        ]
    },
    "parquet": {"a.parquet": encode_parquet(CELLS | {"image": {"bytes": JPEG, "path": "a"}}, CELLS | {"id": "2"})},
    "xlsx": {"a.xlsx": corpora.create_workbook({"Photos": [list(CELLS), list(CELLS.values())]})},
    "sidecar": {"a.xmp": XMP, "a.jpg": JPEG},
    "jpeg": {
        "a.jpg": add_iptc(encode_image(PIXELS, optimize=True, exif=create_exif(Artist="a", Orientation=6)), [b"\xfc"])
    },
    "raw": {"a.dng": encode_dng(PIXELS, xmp=XMP)},
    **{name: {"a.jpg": encode_image(PIXELS, name)} for name in ("PNG", "WEBP", "TIFF", "AVIF", "HEIF", "GIF")},
}
FUZZ_TOKENS = [
    b'"',
    b"\n",
    b"\r",
    b",",
    b"\t",
    b"\0",
    b"\xff",
    b"-1",
    b"9" * 30,
    b"1e999",
    b"%",
    b"[" * 3000,
    b"\\ud800",
]
FUZZ_VALUES = [
    None,
    True,
    -1,
    1e300,
    10**30,
    float("nan"),
    "",
    "\0",
    "²",
    "#!tar/",
    "x://",
    [],
    [[]],
    [None],
    {},
    {"a": 1},
]


def corrupt_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        # Bias the offset toward the header and the footer, which contain the file's structure.
        offset = rng.choice([rng.randrange(len(data) + 1), rng.randrange(64), -rng.randrange(1, 400)])
        patch = rng.choice([rng.randbytes(1), rng.choice(FUZZ_TOKENS), data[rng.randrange(len(data) + 1) :][:20]])
        data[offset : offset + rng.choice([len(patch)] * 4 + [0, rng.randrange(30), len(data)])] = patch
    return bytes(data)


def corrupt_json(value, rng):
    """Replace each node of `value` with one of `FUZZ_VALUES`, with probability 0.08."""
    if rng.random() < 0.08:
        return rng.choice(FUZZ_VALUES)
    if isinstance(value, dict):
        return {key: corrupt_json(item, rng) for key, item in value.items()}
    return [corrupt_json(item, rng) for item in value] if isinstance(value, list) else value


def check_source_invariants(directory):
    """Check the rows and images of the source in `directory`. Return the row count, or 0 after a UsageError."""
    with suppress(UsageError):
        rows = read_source(directory, coordinates=True)
        accepted_rows = [row for row in rows if not row["reason"]]
        assert all(row["location"] for row in rows)
        assert len({row["photo_id"] for row in accepted_rows} - {None}) == len(accepted_rows)
        for path in filter(None, (row["path"] for row in accepted_rows)):
            with suppress(ImageError):
                assert load_image(path, 8, SETTINGS).pixels.shape[2] == 3
                assert "/" not in get_image_filename(path)
        return len(rows)
    return 0


@pytest.mark.parametrize("source_name", SOURCES)
def test_readers_tolerate_corrupt_bytes(tmp_path, source_name):
    (file_name, content), *_ = SOURCES[source_name].items()
    assert check_source_invariants(write_files(tmp_path, SOURCES[source_name]))
    rng = random.Random(source_name)
    for _ in range(ROUND_COUNT):
        write_file(tmp_path / file_name, corrupt_bytes(encode_content(content), rng))
        check_source_invariants(tmp_path)


@pytest.mark.parametrize("source_name", [*JSON_SOURCES, "download"])
def test_readers_tolerate_wrong_json_types(tmp_path, source_name):
    (file_name, content), *_ = SOURCES[source_name].items()
    write_files(tmp_path, SOURCES[source_name])
    rng, is_tar, total_row_count = random.Random(source_name), source_name == "download", 0
    for _ in range(ROUND_COUNT):
        text = json.dumps(corrupt_json(DOWNLOAD_RECORD if is_tar else content, rng))
        write_file(tmp_path / file_name, create_tar({"0.jpg": JPEG, "0.json": text}) if is_tar else text)
        total_row_count += check_source_invariants(tmp_path)
    assert total_row_count


def test_corrupt_csv_yields_same_rows_at_any_split_size(tmp_path):
    rng = random.Random(0)
    for _ in range(3 * ROUND_COUNT):
        body = "".join(rng.choices(['"', '"', '""', ",", ",", "\n", "\r\n", " ", "a", "b", "\\"], k=40))
        path = write_file(tmp_path / "a.csv", f"id,owner,license\nfirst,,\n{body}")
        assert read_source(path, split_bytes=rng.randint(1, 30)) == read_source(path), body
