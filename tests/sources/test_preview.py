from click.testing import CliRunner

from photogist.cli.main import main
from tests.sources.corpora import JPEG, write_file, write_files


def run_dry_run(path):
    return CliRunner().invoke(main, ["build", str(path), "--dry-run"]).stdout


def test_preview_reports_how_source_is_parsed(tmp_path):
    table = "ID;File Name;Keywords;Notes\x1b[2J;public\n1;a.jpg;old town, rain;;1\n2;b.jpg;;;1\n3;c.jpg;;;1\n"
    output = run_dry_run(write_files(tmp_path, {"a.csv": table, "a.jpg": JPEG, "c.jpg": JPEG[:700]}) / "a.csv")
    for expected_text in (
        "Format: csv",
        "File Name as path",
        "Not mapped: Notes\N{REPLACEMENT CHARACTER}[2J",
        "3 rows: 2 kept",
        "1 rejected as missing",
        "1 of 2 sampled images",
        "['old town', 'rain']",
        "missing: appeal is not learned",
    ):
        assert expected_text in output


def test_preview_omits_values_of_private_photos(tmp_path):
    output = run_dry_run(write_file(tmp_path / "a.csv", "id,tags,public\n1,secret,0\n2,rain,1\n"))
    assert "2 rows: 1 kept" in output
    assert "secret" not in output


def test_preview_reads_only_first_rows(tmp_path):
    rows = "".join(f"{index},https://example.invalid/{index}.jpg\n" for index in range(5000))
    output = run_dry_run(write_file(tmp_path / "a.csv", f"id,path\n{rows}".encode() + b"\xff"))
    assert "The first 2,000 rows: 2,000 kept" in output
    assert "photogist urls" in output
