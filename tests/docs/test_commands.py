"""The manual's shell commands and Python examples, each run in its own copy of a directory with the files they name.

Commands run in this process and use the shared Spark session. One build per source format is published, and the other
builds of that format are dry runs, because a build costs about 12 s. tests/cluster covers `spark-submit`.
"""

import csv
import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from urllib.request import urlopen

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from pyspark.sql import SparkSession

import photogist
from photogist.cli.main import main
from tests.docs.pages import PAGES, ROOT, read_code_blocks
from tests.sources.corpora import (
    create_export_record,
    create_search_page,
    create_tar,
    create_workbook,
    create_yfcc_line,
    write_files,
)
from tools.harness.browser import start_explorer

pytestmark = pytest.mark.slow

PHOTO_IDS = ["IMG_0042", "IMG_0310", *(f"p{index}" for index in range(28))]
OWNERS = ["bob", "cat", "dan", "eve", "fay", "gus", "ann"] * 4 + ["bob"] * 2
EXTERNAL_DATASETS = ("city-albums/", "nuswide-concepts/", "landmarks/")  # Not in the repository.
TABLE_BUILD = "photogist build photos.csv --lake lake"

# For each SOURCE that the manual builds: the detected format and the number of rows kept.
EXPECTED_SOURCES = {
    "photos.csv": ("csv", 30),
    "photos.xlsx": ("xlsx", 1),
    "annotations/instances.json": ("jsonl", 1),
    "~/Pictures": ("folder", 30),
    "path/to/dataset": ("parquet", 1),
    "shards": ("webdataset", 1),
    "yfcc100m": ("yfcc100m", 1),
    "replies": ("flickr-api", 1),
    "flickr-export": ("flickr-export", 1),
}
# A pattern that stdout must match, by subcommand.
EXPECTED_OUTPUT = {
    "summarize": r"\w\.jpg",
    "evaluate": r"\d\.\d+ +combined",
    "show": r"(?i)cat|fountain",
    "search": r"\w\.jpg",
    "urls": r"https://example\.invalid/p27",
}


def parse_commands():
    """Map each runnable command in the manual to the earlier commands in its block that redirect to a file."""
    commands = {}
    for block in read_code_blocks("sh"):
        prerequisites = []
        for line in block.replace("\\\n", " ").splitlines():
            command = " ".join(line.partition(" #")[0].split())
            is_external = "://" in command or any(name in command for name in EXTERNAL_DATASETS)
            if command.startswith(("photogist ", "python tools/")) and not is_external:
                commands.setdefault(command, tuple(prerequisites))
                prerequisites += [command] if " > " in command else []
    return commands


COMMANDS = parse_commands()
PYTHON_EXAMPLES = {
    f"{page_name}-{index}": code
    for page_name in PAGES
    for index, code in enumerate(read_code_blocks("python", page_name))
    if page_name != "querying.md" and "://" not in code  # See test_queries.py and tests/cluster.
}


def filter_commands(*subcommands):
    return [command for command in COMMANDS if command.split()[1] in subcommands]


def get_source_argument(build_command):
    return build_command.split()[2].rstrip("/")


def select_source_builds():
    """Return the first documented build of each source. The fixture `lake_template` runs that of `photos.csv`."""
    commands_by_source = {"photos.csv": TABLE_BUILD}
    for command in filter_commands("build"):
        if "--dry-run" not in command:
            commands_by_source.setdefault(get_source_argument(command), command)
    return list(commands_by_source.values())


SOURCE_BUILDS = select_source_builds()


def run_command(command, expected_exit_code=0):
    """Run the shell line `command` with the working directory as `~`, and return its stdout."""
    command, _, redirect_path = command.replace("~/", f"{Path.cwd()}/").partition(" > ")
    program, *arguments = shlex.split(command)
    if program == "python":
        stdout = subprocess.check_output([sys.executable, ROOT / arguments[0], *arguments[1:]], text=True)
    else:
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == expected_exit_code, f"{command}\n{result.output}"
        stdout = result.stdout
    if redirect_path:
        Path(redirect_path).write_text(stdout)
    return stdout


@contextmanager
def reuse_session(spark):
    """Make commands that would start and stop a Spark session use `spark` and leave it running."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(SparkSession.Builder, "getOrCreate", lambda _: spark)
        monkeypatch.setattr(SparkSession, "stop", lambda _: None)
        yield


def read_photo_ids():
    return set(photogist.open_lake("lake").table("photos", ["photo_id"])["photo_id"].to_pylist())


@pytest.fixture(scope="module")
def source_template(demo_source, tmp_path_factory):
    """A directory with every input file that the manual names."""
    directory = tmp_path_factory.mktemp("sources")
    demo_rows = list(csv.DictReader(demo_source.read_text().splitlines()))[: len(PHOTO_IDS)]
    jpegs = [(demo_source.parent / row["path"]).read_bytes() for row in demo_rows]
    columns = {
        "id": PHOTO_IDS,
        "path": [f"rome/{photo_id}.jpg" for photo_id in PHOTO_IDS[:-1]] + [None],
        "url": [f"https://example.invalid/{photo_id}" for photo_id in PHOTO_IDS],
        "tags": ["cat", "venice dog beach", "oldfountain trevifountain"] * 10,
        "owner": OWNERS,
        "hearts": range(30),
        "album": ["north", "south"] * 15,
        "species": ["a", "b", "c"] * 10,
    }
    pyarrow.csv.write_csv(pa.table(columns), directory / "photos.csv")
    pq.write_table(pa.table({"photo": PHOTO_IDS, "faves": range(30)}), directory / "faves.parquet")
    files = {
        "picks.csv": "summary,photo_id\nann,p0\nann,p2\nbob,p0\nbob,p4\ncy,p1\ncy,p3\ndee,p1\ndee,p5\n",
        "flickr-export/x_90000001_o.jpg": jpegs[0],
        "rome.ttl": read_code_blocks("turtle")[0],
        "shards/0.tar": create_tar({"0.jpg": jpegs[0], "0.json": {"id": PHOTO_IDS[0]}}),
        "yfcc100m/yfcc100m_dataset": create_yfcc_line("1", "cat", digest="abcdef01"),
        "multimedia-commons/data/images/abc/def/abcdef01.jpg": jpegs[0],
        "replies/page.json": create_search_page({"id": "1", "tags": "cat"}),
        "photos.xlsx": create_workbook({"Photos": [["path", "tags"], ["rome/p0.jpg", "cat"]]}),
        "annotations/instances.json": {
            "images": [{"id": 1, "file_name": "p0.jpg"}],
            "annotations": [{"image_id": 1, "category_id": 1}],
            "categories": [{"id": 1, "name": "cat"}],
        },
        "path/to/dataset/README.md": "",
    }
    files |= {f"flickr-export/{name}": record for name, record in create_export_record("90000001").items()}
    for index, (photo_id, jpeg) in enumerate(zip(PHOTO_IDS, jpegs, strict=True)):
        for image_directory in ("rome", "Pictures/rome", "trip", "new-uploads", f"sorted/{'ab'[index % 2]}"):
            files[f"{image_directory}/{photo_id}.jpg"] = jpeg
    write_files(directory, files)
    image_table = pa.table({"image": [{"bytes": jpegs[0], "path": "a.jpg"}]})
    pq.write_table(image_table, directory / "path/to/dataset/0.parquet")
    return directory


@pytest.fixture(scope="module")
def lake_template(spark, source_template, tmp_path_factory):
    """A lake after two runs of `TABLE_BUILD`, so that `diff` and `rollback` have a previous build."""
    directory = shutil.copytree(source_template, tmp_path_factory.mktemp("lake") / "home")
    with reuse_session(spark), chdir(directory):
        run_command(TABLE_BUILD)
        run_command(TABLE_BUILD)
    return directory / "lake"


@pytest.fixture(autouse=True)
def working_directory(spark, source_template, tmp_path):
    with reuse_session(spark), chdir(shutil.copytree(source_template, tmp_path / "home")):
        yield


@pytest.fixture
def initial_builds(working_directory, lake_template):
    """Copy `lake_template` to `lake` in the working directory, and return its builds."""
    return photogist.list_builds(shutil.copytree(lake_template, "lake"))


def test_table_build_command_publishes_all_rows(initial_builds):
    assert TABLE_BUILD in COMMANDS
    assert read_photo_ids() == set(PHOTO_IDS)
    assert [build.counts["decoded"] for build in initial_builds] == [29, 0]


def test_build_of_an_unchanged_source_rewrites_only_the_refitted_flags(initial_builds):
    first, second = initial_builds
    assert [name for name in second.versions if second.versions[name] != first.versions[name]] == ["models"]
    assert second.counts["summarized"] == 0 < first.counts["summarized"]


@pytest.mark.parametrize("command", [command for command in SOURCE_BUILDS if command != TABLE_BUILD])
def test_build_command_ingests_all_rows(command):
    run_command(f"{command} --stage ingest")  # The other stages do not depend on the source's format.
    _, expected_count = EXPECTED_SOURCES[get_source_argument(command)]
    assert pq.read_table("lake/_staging/source_rows")["reason"].to_pylist() == [None] * expected_count


@pytest.mark.parametrize("command", filter_commands("build"))
def test_build_dry_run_describes_source(command):
    stdout = run_command(f"{command} --dry-run")
    expected_format, expected_count = EXPECTED_SOURCES[get_source_argument(command)]
    assert re.search(rf"Format: {expected_format}\b", stdout), stdout
    assert re.search(rf"\b{expected_count} kept", stdout), stdout


def test_forget_commands_remove_only_named_photos(initial_builds):
    # One run takes the arguments of all the commands.
    arguments = [argument for command in filter_commands("forget") for argument in command.split()[2:]]
    run_command(f"photogist forget {' '.join(arguments)} --yes")
    expected_ids = {
        photo_id for photo_id, owner in zip(PHOTO_IDS, OWNERS, strict=True) if not {photo_id, owner} & {*arguments}
    }
    assert read_photo_ids() == expected_ids != set(PHOTO_IDS)


@pytest.mark.parametrize("command", filter_commands("forget"))
def test_forget_command_requires_confirmation(command, initial_builds):
    run_command(command.replace(" --yes", ""), expected_exit_code=2)
    assert photogist.list_builds("lake") == initial_builds


@pytest.mark.parametrize("command", filter_commands("rollback"))
def test_rollback_command_restores_previous_build(command, initial_builds):
    run_command(command)
    assert photogist.open_lake("lake").build.restores == initial_builds[0].build_id


@pytest.mark.parametrize("command", filter_commands("builds", "diff"))
def test_history_command_names_both_builds(command, initial_builds):
    stdout = run_command(command)
    assert all(build.build_id in stdout for build in initial_builds), stdout


@pytest.mark.parametrize("command", filter_commands("explore"))
def test_explore_command_serves_latest_build(command, initial_builds):
    lake_option, lake_path, *options = command.split()[2:]
    assert lake_option == "--lake"
    with start_explorer(Path(lake_path), *options) as (url, _), urlopen(f"{url}api/status.json") as response:
        assert json.load(response)["build_id"] == initial_builds[-1].build_id


@pytest.mark.parametrize(
    "command", sorted(COMMANDS.keys() - filter_commands("build", "forget", "rollback", "builds", "diff", "explore"))
)
def test_read_only_command_produces_output(command, initial_builds):
    for prerequisite in COMMANDS[command]:
        run_command(prerequisite)
    stdout = run_command(command)
    output_paths = [Path(path) for path in re.findall(r"(?:--out|--copy-to|>) (\S+)", command)]
    assert stdout or output_paths
    assert re.search(EXPECTED_OUTPUT.get(command.split()[1], ""), stdout), stdout
    assert all(any(path.iterdir()) if path.is_dir() else path.stat().st_size for path in output_paths)


@pytest.mark.parametrize("code", PYTHON_EXAMPLES.values(), ids=list(PYTHON_EXAMPLES))
def test_python_example_runs(code, spark, initial_builds):
    exec(code.replace('"~/', f'"{Path.cwd()}/'), {"spark": spark})
    assert len(photogist.list_builds("lake")) == len(initial_builds) + code.count("photogist.build(")
