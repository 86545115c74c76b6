import gzip

import pytest
from click.testing import CliRunner

from photogist.cli.main import main
from tests.sources.corpora import JPEG, create_parquet, get_usage_error, read_statuses, write_file, write_files

FLAGS = "id,private\n1,False\n2,False\n3,True\n"
EXPECTED_STATUSES = [("1", "kept"), ("2", "kept"), ("3", "private")]


@pytest.fixture
def table_path(tmp_path):
    return write_file(tmp_path / "photos.csv", "id,tags\n1,a\n2,b\n3,c\n")


@pytest.fixture
def write_join(tmp_path):
    return lambda content, name="flags.csv": str(write_file(tmp_path / name, content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("flags.csv", "id,private\n1,False\n3\n"),
        ("flags.csv", "id,private\n1,False\n3,True,x\n"),
        ("flags.csv", "id,private\n1,False\n3,"),
        ("flags.csv", "id,private\n1,False\n2,Fal"),
        ("flags.csv", "id,private,note\n1,False,a\n2,False"),
        ("flags.csv", "id,rating\n1,3\n3,-1,x\n"),
        ("flags.csv", "id,private\n1,False\n3.jpg,True\n"),
        ("flags.csv", "id,private\n1,True\n,True\n"),
        ("flags.csv", FLAGS.encode() + b"4,False\n" * 3000 + b"\xff"),
        ("flags.csv.gz", gzip.compress(FLAGS.encode())[:-12]),
        ("flags.jsonl", '{"id": 1, "private": false}\n{"id": 3, "pri'),
        ("flags.jsonl", '{"id": 1}\n{"id": 3, "private": True}\n'),
        ("flags.json", '[{"id": 1, "private": false}, {"id": 3'),
        ("flags.parquet", create_parquet({"id": [3], "private": [True]})[:-20]),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_flags_that_cannot_be_applied_raise_usage_error(table_path, write_join, name, content):
    assert name in get_usage_error(table_path, join=write_join(content, name), accept_losses=True)


@pytest.mark.parametrize("content", [FLAGS, FLAGS.rstrip(), "id,private\n3.0,yes\n", FLAGS + "9,False\n"])
def test_complete_flags_are_applied(table_path, write_join, content):
    assert read_statuses(table_path, join=write_join(content)) == EXPECTED_STATUSES


def test_malformed_row_of_table_without_flags_is_rejected(table_path, write_join):
    statuses = read_statuses(table_path, join=write_join("id,faves\n1,2\n2,3,4\n"))
    assert statuses == [("", "malformed"), ("1", "kept"), ("2", "kept"), ("3", "kept")]


def test_allow_unmatched_flags_applies_the_matched_ones(table_path, write_join):
    join = write_join(FLAGS + "9,True\n")
    assert read_statuses(table_path, join=join, allow_unmatched_flags=True) == EXPECTED_STATUSES


def test_unmatched_flag_with_admitted_reason_is_ignored(table_path, write_join):
    assert len(read_statuses(table_path, join=write_join("id,private\n9,True\n"), admit=["private"])) == 3


def test_photo_absent_from_table_of_permissions_is_withheld(table_path, write_join):
    assert read_statuses(table_path, join=write_join("id,is_public\n1,1\n2,1\n")) == EXPECTED_STATUSES


def test_photo_with_its_own_permission_needs_no_joined_row(tmp_path, write_join):
    path = write_file(tmp_path / "photos.csv", "id,public\n1,1\n2,1\n3,1\n")
    assert read_statuses(path, join=write_join("id,is_public\n3,0\n")) == EXPECTED_STATUSES


def test_dry_run_counts_matches_and_exits_as_a_build_would(table_path, write_join):
    join = write_join(FLAGS + "8,False\n9,True\n")
    result = CliRunner().invoke(main, ["build", str(table_path), "--dry-run", "--set", f"source.join={join}"])
    assert "5 joined rows: 3 matched, 2 unmatched (1 with a visibility flag)" in result.stdout
    assert (result.exit_code, "flags.csv:6" in result.stderr) == (2, True)


def test_dry_run_matches_rows_beyond_the_first_2000(tmp_path, write_join):
    path = write_file(tmp_path / "photos.csv", "id\n" + "".join(f"{index}\n" for index in range(2500)))
    join = write_join("id,private\n2400,True\n")
    result = CliRunner().invoke(main, ["build", str(path), "--dry-run", "--set", f"source.join={join}"])
    assert "1 matched, 0 unmatched" in result.stdout


def test_directory_flags_are_joined_from_a_table_inside_it(tmp_path):
    write_files(tmp_path, {"a.jpg": JPEG, "b.jpg": JPEG, "flags.csv": "path,private\nb.jpg,yes\n"})
    assert read_statuses(tmp_path, join=str(tmp_path / "flags.csv")) == [("a.jpg", "kept"), ("b.jpg", "private")]
