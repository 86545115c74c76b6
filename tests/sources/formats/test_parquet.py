import datetime
import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from photogist.sources import read_picture
from tests.images.samples import draw_scene, encode_image
from tests.sources.corpora import JPEG, create_settings, get_usage_error, read_column, read_kept_rows, write_file

SETTINGS = create_settings().source


@pytest.fixture
def hugging_face_rows(tmp_path):
    images = [{"bytes": JPEG, "path": "0.jpg"}] * 2 + [{"bytes": None, "path": "teaser.jpg"}, None]
    features = {"image": {"_type": "Image"}, "label": {"names": ["bridge", "old fountain"], "_type": "ClassLabel"}}
    table = pa.table({"image": images, "label": [1, -1, 0, 0]})
    (tmp_path / "data").mkdir()
    shard = tmp_path / "data/train-00000-of-00001.parquet"
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})}), shard)
    write_file(tmp_path / "teaser.jpg", JPEG)
    return list(read_kept_rows(tmp_path, topics="label").values())


def test_out_of_range_timestamp_is_null(tmp_path):
    microseconds = [int(datetime.datetime(2011, 6, 4, 9, tzinfo=datetime.UTC).timestamp() * 1e6), 10**18]
    table = pa.table({"id": ["a", "b"], "date_taken": pa.array(microseconds, pa.timestamp("us"))})
    pq.write_table(table, path := tmp_path / "a.parquet")
    assert read_column(path, "date_taken") == {"a": "2011-06-04T09:00:00", "b": None}


def test_float16_embedding_is_quantized_unless_it_contains_nan(tmp_path):
    embeddings = pa.array([[1, 2], [float("nan"), 1]], pa.list_(pa.float16(), 2))
    pq.write_table(pa.table({"id": ["a", "b"], "embedding": embeddings}), path := tmp_path / "a.parquet")
    assert read_column(path, "embedding") == {"a": bytes([64, 127]), "b": None}


@pytest.mark.parametrize("column_name", ["image", "content"])
def test_parquet_image_paths_are_readable_from_any_thread(tmp_path, column_name):
    jpegs = {f"{index:02}": encode_image(draw_scene(20 + index, 20)) if index != 7 else None for index in range(30)}
    table = pa.table({"id": list(jpegs), column_name: list(jpegs.values())})
    pq.write_table(table, table_path := tmp_path / "a.parquet", row_group_size=4)
    paths = read_column(table_path, "path")
    assert paths.pop("07") is jpegs.pop("07") is None
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(lambda path: read_picture(path, SETTINGS), sorted(paths.values())))
    assert actual == list(jpegs.values())


def test_rewritten_parquet_file_has_new_fingerprint(tmp_path):
    fingerprints = []
    for jpeg in (JPEG, encode_image(draw_scene(30, 30))):
        pq.write_table(pa.table({"image": [jpeg]}), path := tmp_path / "a.parquet")
        (row,) = read_kept_rows(path).values()
        assert read_picture(row["path"], SETTINGS) == jpeg
        fingerprints.append(row["fingerprint"])
    assert fingerprints[0] != fingerprints[1]


def test_hugging_face_class_indices_are_converted_to_names(hugging_face_rows):
    assert [row["tags"] for row in hugging_face_rows] == [["old fountain"], [], ["bridge"], ["bridge"]]
    assert [row["context"] for row in hugging_face_rows] == ["old fountain", None, "bridge", "bridge"]


def test_hugging_face_image_is_read_from_bytes_or_path(hugging_face_rows):
    assert [row["path"] and read_picture(row["path"], SETTINGS) for row in hugging_face_rows] == [JPEG] * 3 + [None]


def test_truncated_part_raises_usage_error_unless_losses_are_accepted(tmp_path):
    pq.write_table(pa.table({"id": range(5000)}), tmp_path / "part-0.parquet")
    write_file(tmp_path / "part-1.parquet", b"PAR1 without a footer")
    write_file(tmp_path / "_temporary/part-2.parquet", b"")
    assert "part-1.parquet" in get_usage_error(tmp_path)
    assert len(read_kept_rows(tmp_path, accept_losses=True)) == 5000
