import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

import photogist
from photogist.cli.main import main
from photogist.local import extraction

# Runs in a new process, so that the imports of `summarize` are covered too. Importing cv2 itself sets variables.
PROCESS_STATE_SCRIPT = """
import os, sys
import cv2

cv2.setNumThreads(3)
expected_environment = dict(os.environ)
import photogist

photogist.summarize(sys.argv[1], 2)
assert dict(os.environ) == expected_environment, os.environ.items() ^ expected_environment.items()
assert cv2.getNumThreads() == 3, cv2.getNumThreads()
"""
CACHED_RUN_SCRIPT = """
import sys
from photogist.cli.main import main

main(["summarize", sys.argv[1]], standalone_mode=False)
slow_modules = {"onnxruntime", "pandas", "scipy", "sklearn"} & sys.modules.keys()
assert not slow_modules, slow_modules
"""


def invoke_summarize(*arguments):
    return CliRunner().invoke(main, ["summarize", *map(str, arguments)], catch_exceptions=False)


def read_csv_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def image_directory(demo_dataset, tmp_path):
    """A directory with 12 images and one undecodable file."""
    directory = tmp_path / "trip"
    directory.mkdir()
    for index, photo_id in enumerate(demo_dataset.photos.photo_ids[:12]):
        shutil.copy(demo_dataset.rows[photo_id].path, directory / f"_DSC{index:04}.JPG")
    (directory / "broken.jpg").write_text("not an image")
    return directory


def test_json_output_is_only_the_list_of_picks(image_directory):
    picks = json.loads(invoke_summarize(image_directory, "-n", 4, "--json").stdout)
    assert [pick["rank"] for pick in picks] == [1, 2, 3, 4]
    assert all(pick["path"] == str(image_directory / pick["photo_id"]) and pick["reason"] for pick in picks)


def test_row_counts_go_to_stderr(image_directory):
    assert "13 read: 12 kept, 1 rejected (1 undecodable)." in invoke_summarize(image_directory, "--json").stderr


def test_all_output_files_contain_the_same_picks(image_directory, tmp_path):
    invoke_summarize(image_directory, "-n", 6, "--out", tmp_path / "out", "--copy-to", tmp_path / "copies")
    rows = read_csv_rows(tmp_path / "out" / "picks.csv")
    assert Image.open(tmp_path / "out" / "contact-sheet.jpg").size == (12 + 5 * 332, 12 + 2 * 278)
    html = (tmp_path / "out" / "index.html").read_text()
    assert html.count("data:image/jpeg") == len(rows) == 6
    for row in rows:
        assert f"Pick {row['rank']}: {row['photo_id']}" in html
        assert f"Stands for {row['stands_for']} · representativeness {float(row['representativeness']):.2f}" in html
        assert (tmp_path / "copies" / f"{row['rank']}-{row['photo_id']}").read_bytes() == Path(row["path"]).read_bytes()


def test_screened_photos_are_counted_and_listed(image_directory, tmp_path):
    result = invoke_summarize(image_directory, "--out", tmp_path / "out", "--set", "selection.ban=_DSC0007.JPG")
    rows = read_csv_rows(tmp_path / "out" / "inventory.csv")
    assert len(rows) == 13 and "1 screened (1 banned)." in result.stderr
    assert {"photo_id": "_DSC0007.JPG", "status": "screened", "represented_by": "", "detail": "banned"} in rows


def test_outputs_have_the_date_and_no_coordinates(image_directory, tmp_path):
    header, row = "id,path,date_taken,latitude,longitude", "1,trip/_DSC0000.JPG,2024-05-02 09:30:00,41.8902,12.4922"
    (tmp_path / "photos.csv").write_text(f"{header}\n{row}\n")
    stdout = invoke_summarize(tmp_path / "photos.csv", "--order", "time", "--out", tmp_path / "out").stdout
    for text in (stdout, *((tmp_path / "out" / name).read_text() for name in ("picks.csv", "index.html"))):
        assert "2024-05-02" in text and "41.89" not in text


def test_unknown_pinned_id_is_skipped_with_a_warning(image_directory):
    result = invoke_summarize(image_directory, "-n", 2, "--json", "--set", "selection.pin=DSC7.JPG,_DSC0007.JPG")
    assert json.loads(result.stdout)[0]["photo_id"] == "_DSC0007.JPG"
    assert "selection.pin has ids that were not picked: DSC7.JPG." in result.stderr


def test_unknown_banned_id_gives_a_warning(image_directory):
    result = invoke_summarize(image_directory, "-n", 2, "--set", "selection.ban=DSC7.JPG,_DSC0007.JPG")
    assert "selection.ban has ids that match no photo: DSC7.JPG." in result.stderr


@pytest.mark.parametrize("strategy", ["combined", "sampling", "multi_criteria"])
def test_embedding_column_replaces_the_model(image_directory, strategy):
    # The embeddings form two classes that are unrelated to the pixels, and the model file is empty.
    records = [
        {
            "id": f"{'ab'[index % 2]}{index}",
            "path": f"_DSC{index:04}.JPG",
            "embedding": [index % 2, 1 - index % 2, index / 50],
        }
        for index in range(12)
    ]
    (image_directory / "photos.jsonl").write_text("\n".join(map(json.dumps, records)))
    (image_directory / "model.safetensors").touch()
    settings = photogist.load_settings(None, {"selection.strategy": strategy, "features.model": str(image_directory)})
    picks = photogist.summarize(image_directory / "photos.jsonl", 12, settings=settings).picks
    cluster_labels = {(pick.cluster_id, pick.photo_id[0]) for pick in picks}
    assert {label for _, label in cluster_labels} == {"a", "b"}
    assert len(cluster_labels) == len({cluster_id for cluster_id, _ in cluster_labels})


def test_copy_originals_does_not_overwrite_a_different_file(image_directory, tmp_path):
    summary = photogist.summarize(image_directory, 1)
    existing_path = tmp_path / f"1-{summary.picks[0].photo_id}"
    existing_path.write_text("existing content")
    with pytest.raises(photogist.UsageError, match="already exists"):
        summary.copy_originals(tmp_path)
    assert existing_path.read_text() == "existing content"


def test_gallery_escapes_untrusted_text(image_directory, tmp_path):
    row = "1,trip/_DSC0000.JPG,<script>alert(1)</script>,javascript:alert(1)"
    (tmp_path / "photos.csv").write_text(f"id,path,owner,source_url\n{row}\n")
    invoke_summarize(tmp_path / "photos.csv", "--out", tmp_path / "out")
    html = (tmp_path / "out" / "index.html").read_text()
    assert "&lt;script&gt;" in html and "<script" not in html and "javascript:" not in html


def test_csv_files_escape_formulas(image_directory, tmp_path):
    (tmp_path / "photos.csv").write_text("id,path\n=1+1,trip/_DSC0000.JPG\n")
    invoke_summarize(tmp_path / "photos.csv", "--out", tmp_path / "out")
    assert read_csv_rows(tmp_path / "out" / "picks.csv")[0]["photo_id"] == "'=1+1"
    assert read_csv_rows(tmp_path / "out" / "inventory.csv")[0]["represented_by"] == "'=1+1"


def test_terminal_output_replaces_control_characters(image_directory):
    (image_directory / "_DSC0000.JPG").rename(image_directory / "\x1b]0;title\x07.jpg")
    stdout = invoke_summarize(image_directory, "-n", 12).stdout
    assert "\x1b" not in stdout and "\ufffd]0;title\ufffd.jpg" in stdout


def test_classic_features_download_no_model(image_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("PHOTOGIST_CACHE", str(tmp_path / "cache"))
    result = invoke_summarize(image_directory, "-n", 3, "--json", "--no-cache", "--set", "features.set=classic")
    assert len(json.loads(result.stdout)) == 3
    assert not (tmp_path / "cache").exists()


def test_source_without_images_error_gives_the_row_counts(tmp_path):
    (tmp_path / "photos.csv").write_text("id,path\n1,\n2,missing.jpg\n")
    result = invoke_summarize(tmp_path / "photos.csv")
    assert result.exit_code == 2 and "2 rows read, 1 rejected as missing" in result.stderr


def test_picks_do_not_depend_on_row_order(demo_source, tmp_path):
    header, *rows = demo_source.read_text().splitlines()
    settings = photogist.load_settings(None, {"source.root": str(demo_source.parent)})
    pick_lists = []
    for ordered_rows in (rows[::4], rows[::4][::-1]):
        (tmp_path / "photos.csv").write_text("\n".join([header, *ordered_rows]))
        pick_lists.append(photogist.summarize(tmp_path / "photos.csv", 20, settings=settings).picks)
    assert pick_lists[0] == pick_lists[1]


def test_summarize_leaves_process_state_unchanged(image_directory):
    subprocess.run([sys.executable, "-c", PROCESS_STATE_SCRIPT, image_directory], check=True)


def test_cached_run_imports_no_slow_module(image_directory, monkeypatch):
    monkeypatch.setattr(extraction, "FINE_TICK_NS", 0)
    (image_directory / "broken.jpg").unlink()
    photogist.summarize(image_directory)
    subprocess.run([sys.executable, "-c", CACHED_RUN_SCRIPT, image_directory], check=True)
